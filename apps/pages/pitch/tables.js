// Beside the pitch: each player's running and possession, and the shots.
import { byId, element, rebuild, setText } from "../dom.js";
import { minutesAndSeconds, whole } from "../format.js";
import { clockAt, nameOf, playerOf, teamName, windowName } from "./match.js";

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const metres = (decimetres) => `${whole(decimetres / 10)} m`;
const badge = (player) => element("i", { class: `badge side-${player.side}`, "aria-hidden": true }, player.shirt);

function playerRow(game, player, choose) {
  const button = element("button", { type: "button", title: "Show the heat map" },
    badge(player), element("span", {}, nameOf(player)));
  button.onclick = () => choose(player.id);
  const bands = game.bands.map((_, band) => element("i", { class: `band-${band}` }));
  const number = () => element("td", { class: "number" });
  return element("tr", { "data-player": player.id },
    element("th", { scope: "row" }, button),
    element("td", { class: "bands" }, element("div", { role: "img" }, ...bands)),
    number(), number(), number(), number());
}

export function showPlayers(game, chosen, choose) {
  const table = byId("players");
  const roster = game.players.map(({ id, side, name }) => [id, side, name]);
  rebuild(table, [roster, game.teams], () => [table.tHead, ...[0, 1].map((side) =>
    element("tbody", { "aria-label": teamName(game, side) },
      ...game.players.filter((player) => player.side === side).map((player) => playerRow(game, player, choose))))]);

  setText(byId("running-span"), windowName(chosen.window));
  const span = game.windows.indexOf(chosen.window);
  const runOf = (player) => player.decimetres[span];
  const furthest = Math.max(1, ...game.players.map((player) => sum(runOf(player))));
  for (const player of game.players) {
    const [name, { firstChild: bar }, distance, possession, hits, passes] =
      table.querySelector(`[data-player="${player.id}"]`).cells;
    name.firstChild.ariaPressed = player.id === chosen.player;
    const run = runOf(player);
    run.forEach((part, band) => (bar.children[band].style.width = `${(100 * part) / furthest}%`));
    bar.title = run.map((part, band) => `${game.bands[band]}: ${metres(part)}`).join("\n");
    setText(distance, `${whole(player.metres[span])} m`);
    setText(possession, minutesAndSeconds(1000 * player.possession_seconds));
    setText(hits, whole(player.hits));
    setText(passes, player.passes.join("/"));
  }

  const shown = playerOf(game, chosen.player);
  const labels = game.bands.map((band, index) => (shown ? `${band} ${metres(runOf(shown)[index])}` : band));
  rebuild(byId("bands"), labels, () => labels.map((label, band) =>
    element("li", {}, element("i", { class: `band-${band}` }), label)));
}

/** One that is not over yet has no outcome, and the report does not count it. */
export function showShots(game, all, chosen, choose, isLive) {
  const list = byId("shots");
  const shots = all.filter((shot) => playerOf(game, shot.player)).reverse();
  const focused = list.contains(document.activeElement) && document.activeElement.value;
  rebuild(list, shots.map((shot) => [shot.id, shot.kmh, shot.outcome, nameOf(playerOf(game, shot.player))]), () =>
    shots.map((shot) => {
      const player = playerOf(game, shot.player);
      const button = element("button", { type: "button", value: shot.id, title: `${nameOf(player)}: show this shot` },
        badge(player), shot.outcome ? minutesAndSeconds(1000 * shot.seconds) : clockAt(game, shot.start),
        element("span", { class: "quiet" }, `${shot.kmh} km/h`),
        element("span", { class: "quiet" }, shot.outcome ? `${shot.xg} xG` : ""),
        element("span", { "data-outcome": shot.outcome ?? "" }, shot.outcome ?? "…"));
      button.onclick = () => choose(shot.id);
      return element("li", {}, button);
    }));
  for (const button of list.querySelectorAll("button")) {
    button.ariaPressed = Number(button.value) === chosen.shot;
    if (button.value === focused) button.focus({ preventScroll: true });
  }
  const count = sum(game.report?.teams.map((team) => team.shots) ?? []);
  setText(byId("shot-count"), `${count || "None"}${isLive ? " so far" : ""}`);
}
