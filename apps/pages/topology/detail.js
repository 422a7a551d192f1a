// The sheet for one actor: its figures, its settings and a tap.
import { byId, element, rebuild, setChoices, setText } from "../dom.js";
import { bytes, percent, someOf, toMillis, whole } from "../format.js";
import { stagesByActor } from "./arrange.js";
import { Tap } from "./tap.js";

const terms = (entries) => entries.flatMap(([term, text, isDefault]) =>
  [element("dt", {}, term), element("dd", isDefault ? { class: "default" } : {}, text)]);

/** For an actor that runs rules: those that have given most rows. */
function matchesOf(actor) {
  if (!actor.matches) return [];
  const ranked = Object.entries(actor.matches).filter(([, rows]) => rows > 0).sort((a, b) => b[1] - a[1]);
  return [["Matches", someOf(ranked.map(([rule, rows]) => `${rule}: ${whole(rows)}`), 10) || "none"]];
}

const figuresOf = (actor, stage) => [
  ["Doing", `${actor.doing}, ${percent(actor.busy)} busy`],
  ["Rows a second", whole(actor.rows_per_second)],
  ["In, out", `${whole(actor.rows_in)}, ${whole(actor.rows_out)}`],
  ["Queue", `${whole(actor.queued_rows)} rows, ${bytes(actor.queued_bytes)}`],
  ["Watermark", toMillis(actor.watermark ?? "none")],
  ["Slowest input", actor.slowest_input ?? "none"],
  ["State", bytes(actor.state_bytes)],
  ["Late, rejected", `${whole(actor.late)}, ${whole(actor.rejected)}`],
  ...matchesOf(actor),
  ["Thread", actor.node ? `${actor.thread} on ${actor.node}` : actor.thread],
  ["Reads", someOf([...new Set(stage.inputs)], 10) || "the outside world"],
];

/** An inner part of a source or query has no stream of its own, and a sink has only its inputs. */
function streamsFor(stage, layout) {
  const streamsOf = (belongs) => layout.stages.filter(belongs).flatMap((each) => each.streams);
  const inputs = layout.parts.find((part) => part.name === stage.name)?.settings.find(({ key }) => key === "input");
  const ownersFirst = (names) => names.sort((a, b) => (b === stage.owner) - (a === stage.owner));
  const isSideStream = (name) => /\.(late|rejected)$/.test(name);
  return [
    stage.streams.every(isSideStream) ? [] : ownersFirst([...stage.streams]),
    ownersFirst(streamsOf((each) => each.owner === stage.owner)),
    inputs?.value.split(", "),
  ].find((names) => names?.length > 0) ?? [];
}

export class Detail {
  #tap = new Tap();
  #actor = null;
  #latest = null;
  #mark;

  /** `mark` is given the actor that is shown, or null; `giveFocusBack` is called before it closes. */
  constructor(mark, giveFocusBack) {
    this.#mark = mark;
    const close = () => {
      giveFocusBack();
      this.#select(null);
    };
    byId("close").onclick = close;
    addEventListener("keydown", (event) => event.key === "Escape" && close());
    byId("instance").onchange = ({ target }) => this.#select(target.value);
  }

  open(actors) {
    const box = document.activeElement;
    this.#select(actors[0]);
    box.scrollIntoView({ block: "nearest" });
    byId("detail").focus({ preventScroll: true });
  }

  /** Null if the run has ended. */
  tapUntil(signal) {
    this.#tap.allowUntil(signal);
  }

  #select(actor) {
    this.#actor = actor;
    this.#mark(actor);
    if (this.#latest) this.show(...this.#latest);
  }

  show(layout, status) {
    this.#latest = [layout, status];
    const actor = status.actors.find((each) => each.actor === this.#actor);
    const stage = actor && stagesByActor(layout).get(actor.actor);
    byId("detail").hidden = !stage;
    this.#tap.offer(stage ? streamsFor(stage, layout) : []);
    if (!stage) return;

    setText(byId("detail-name"), stage.name);
    setText(byId("detail-job"), stage.description);
    const instance = byId("instance");
    instance.hidden = stage.actors.length < 2;
    setChoices(instance, stage.actors.map((name) => [name, name]));
    if (instance.value !== actor.actor) instance.value = actor.actor;
    rebuild(byId("figures-now"), figuresOf(actor, stage), terms);

    const part = layout.parts.find((each) => each.name === stage.owner);
    setText(byId("settings-name"), part ? `Settings of the ${part.kind} ${part.name}` : "Its settings are in a query's SQL");
    const settings = (part?.settings ?? []).map(({ key, value, written }) => [key, value, !written]);
    rebuild(byId("settings"), settings, terms);
  }
}
