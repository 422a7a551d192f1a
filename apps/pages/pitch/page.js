// The pitch page: asks for frames, totals and heat maps, and keeps what the user has chosen.
import { byId, element, rebuild, setChoices } from "../dom.js";
import { get, ignoreOutage, poll } from "../server.js";
import { recall, remember } from "../storage.js";
import { Field } from "./field.js";
import { drawFigures, playerAt } from "./figures.js";
import { drawGround } from "./ground.js";
import { cellCount, showHeatScale } from "./heat.js";
import { isInHalf, nameOf } from "./match.js";
import { Playback } from "./playback.js";
import { showClock, showTeams } from "./scoreboard.js";
import { showPlayers, showShots } from "./tables.js";

const field = new Field(byId("field"));
const chosen = { window: "all", player: Number(recall("player")) || null, shot: null };
/** Milliseconds: a flight this near to an attempt is that attempt, and an older one has not become one. */
const sameShot = 700;
const longestOpenShot = 10000;

let playback = new Playback();
let game = null;
/** The latest shots, which come with the frames and so sooner than with the game. */
let freshShots = [];
/** While the run lasts, the map that is chosen; once it has ended, all of them. */
let heatMaps = [];
let isLive = true;
let figuresAreStale = true;

export async function hasMatch() {
  game = await get("/view/game");
  return game !== null;
}

export function open(signal, runIsLive) {
  isLive = runIsLive;
  showGame();
  animate(signal);
  if (!isLive) return;
  poll(100, signal, fetchFrames);
  poll(500, signal, async () => {
    await Promise.all([hasMatch(), fetchHeat()]);
    showGame();
  });
}

export async function takeLastState() {
  if (game === null) return;
  isLive = false;
  [heatMaps] = await Promise.all([get("/view/heat"), hasMatch(), fetchFrames()]);
}

async function fetchFrames() {
  const news = await get("/view/frames", playback.latest === null ? {} : { after: playback.latest });
  if (news.went_back) playback = new Playback();
  playback.add(news.frames);
  freshShots = news.shots;
}

const heatChoice = () => ({ player: chosen.player, grid: byId("heat-grid").value, win: chosen.window });

async function fetchHeat() {
  if (!isLive || chosen.player === null) return;
  const maps = await get("/view/heat", heatChoice());
  if (isLive) heatMaps = maps;
}

function choose(change) {
  Object.assign(chosen, change);
  remember("player", chosen.player);
  showGame();
  // On a narrow screen the lists are below the pitch.
  if ((change.player ?? change.shot ?? null) !== null) byId("field").scrollIntoView({ block: "nearest" });
  fetchHeat().then(showGame, ignoreOutage);
}

const toggle = (what) => (id) => choose({ [what]: chosen[what] === id ? null : id });

/** The report's attempts, and then any flight towards goal that is too recent to be among them. */
function shotsToShow() {
  const attempts = (game.report?.attempts ?? []).map((shot) => ({ ...shot, id: shot.start, end: shot.start }));
  const since = Math.max((attempts.at(-1)?.start ?? -Infinity) + sameShot, playback.latest - longestOpenShot);
  const open = isLive ? freshShots.filter((shot) => shot.start > since) : [];
  return [...attempts, ...open.map((shot) => ({ ...shot, id: shot.start }))];
}

function showChoices() {
  rebuild(byId("windows"), game.windows, (names) => names.map((name) => {
    const input = element("input", { type: "radio", name: "window", value: name });
    input.checked = name === chosen.window;
    input.onchange = () => choose({ window: name });
    return element("label", {}, input, name === "all" ? "All" : name);
  }));
  const players = byId("heat-player");
  setChoices(players, [["", "None"], ...game.players.map((player) => [player.id, nameOf(player)])]);
  if (players.value !== String(chosen.player ?? "")) players.value = chosen.player ?? "";

  const grids = [...new Set(game.grids)].sort((a, b) => cellCount(a) - cellCount(b));
  const hadNone = byId("heat-grid").value === "";
  setChoices(byId("heat-grid"), grids.map((grid) => [grid, grid.replace("x", " × ")]));
  if (hadNone && grids.length > 0) byId("heat-grid").value = grids[(grids.length - 1) >> 1];
  players.disabled = byId("heat-grid").disabled = grids.length === 0;
}

function showGame() {
  if (game === null || byId("pitch").hidden) return;
  if (game.players.length > 0 && !game.players.some((player) => player.id === chosen.player)) chosen.player = null;
  showChoices();
  showTeams(game, chosen.window);
  showPlayers(game, chosen, toggle("player"));
  showShots(game, shotsToShow(), chosen, toggle("shot"), isLive);
  const wanted = Object.entries(heatChoice());
  const heat = heatMaps.find((map) => wanted.every(([key, value]) => map[key] === value));
  showHeatScale(heat);
  field.fit(game);
  drawGround(field, game, heat);
  figuresAreStale = true;
}

function animate(signal) {
  const step = (now) => {
    if (signal.aborted) return;
    requestAnimationFrame(step);
    if (!playback.advance(now) && !figuresAreStale) return;
    figuresAreStale = false;
    const scene = playback.scene();
    if (scene === null) return;
    if (!isLive || !isInHalf(game, scene.time)) scene.holder = 0;
    drawFigures(field, game, scene, shotsToShow(), chosen);
    showClock(game, scene, isLive);
  };
  requestAnimationFrame(step);
}

function playerUnder(event) {
  const scene = playback.scene();
  return scene && playerAt(field, scene, [event.offsetX, event.offsetY]);
}

byId("heat-player").onchange = ({ target }) => choose({ player: target.value ? Number(target.value) : null });
byId("heat-grid").onchange = () => choose({});
byId("figures").onclick = (event) => playerUnder(event) && toggle("player")(playerUnder(event));
byId("figures").onpointermove = (event) => event.target.classList.toggle("pointing", Boolean(playerUnder(event)));
addEventListener("resize", showGame);
