// Draws the boxes on their threads and hosts, and keeps their figures up to date.
import { byId, element, rebuild, setText } from "../dom.js";
import { compact, percent, someOf, whole } from "../format.js";
import { arrange } from "./arrange.js";
import { Edges } from "./edges.js";

/** A box of several actors shows the first of these that any of them is doing. */
const doings = ["blocked", "paused", "working", "waiting", "idle", "finished"];

const total = (actors, key) => actors.reduce((sum, actor) => sum + actor[key], 0);

export class Graph {
  #boxes = [];
  #threads = [];
  #edges = new Edges();
  #marked = null;
  #choose;

  /** `choose` is given the names of the actors in a box. */
  constructor(choose) {
    this.#choose = choose;
  }

  /** `results` are those of a search, or null. */
  show(layout, status, results) {
    const hosts = arrange(layout, status, results);
    const count = whole(layout.stages.length);
    setText(byId("shown"), results ? `${whole(results.found.size)} of ${count} stages found` : `${count} stages`);
    if (rebuild(byId("hosts"), hosts, () => this.#build(hosts))) {
      this.#edges.connect(this.#boxes);
      this.mark(this.#marked);
    }
    const byName = new Map(status.actors.map((actor) => [actor.actor, actor]));
    const statusOf = (names) => names.map((name) => byName.get(name));
    for (const box of this.#boxes) showFigures(box, statusOf(box.actors), status.bottleneck.actor);
    for (const { load, name } of this.#threads) {
      const actors = status.actors.filter((actor) => actor.thread === name);
      setText(load, `${percent(Math.min(total(actors, "busy"), 1))} busy`);
    }
    this.#edges.draw();
  }

  /** Marks the box of an actor, or none. */
  mark(actor) {
    this.#marked = actor;
    for (const box of this.#boxes) box.button.ariaPressed = box.actors.includes(actor);
    this.#edges.stress(this.#markedBox());
  }

  focusMarked() {
    this.#markedBox()?.button.focus();
  }

  #markedBox() {
    return this.#boxes.find((box) => box.actors.includes(this.#marked));
  }

  #build(hosts) {
    this.#boxes = [];
    this.#threads = [];
    const sections = hosts.map(([host, threads]) => element("section", { class: "host" },
      element("h2", {}, host === "" ? "This host" : `Node ${host}`),
      ...threads.map((thread) => this.#buildThread(...thread))));
    byId("graph").style.setProperty("--columns", Math.max(0, ...this.#boxes.map((box) => box.column)) + 1);
    return sections;
  }

  #buildThread(name, boxes, more) {
    const load = element("span");
    this.#threads.push({ load, name });
    const numbers = [...new Set(boxes.map((box) => box.column))].sort((a, b) => a - b);
    const columns = numbers.map((number) => {
      const column = element("div", { class: "column" },
        ...boxes.filter((box) => box.column === number).map((box) => this.#buildBox(box)));
      if (more[number]) column.append(element("p", { class: "more quiet" }, `${whole(more[number])} more: search for them`));
      column.style.gridColumn = number + 1;
      return column;
    });
    return element("section", { class: "thread" },
      element("h3", {}, element("b", {}, `Thread ${name}`), load),
      element("div", { class: "columns" }, ...columns));
  }

  #buildBox(arranged) {
    const { stage, actors, inputs, isFound } = arranged;
    const name = actors.length > 1 ? `${stage} ×${actors.length}` : actors[0];
    const [rate, doing, watermark, queue] = Array.from({ length: 4 }, () => element("span"));
    const busy = element("i");
    const origin = element("small", {}, inputs.length > 0 ? `from ${someOf([...new Set(inputs)])}` : "a source");
    const button = element("button", { type: "button", class: isFound ? "box found" : "box", title: name },
      element("b", {}, name), origin, element("div", {}, rate, doing), element("div", {}, watermark, queue), busy);
    const box = { ...arranged, button, parts: { rate, doing, watermark, queue, busy } };
    button.onclick = () => this.#choose(actors);
    button.onpointerenter = button.onfocus = () => this.#edges.stress(box);
    button.onpointerleave = button.onblur = () => this.#edges.stress(this.#markedBox());
    this.#boxes.push(box);
    return button;
  }
}

function showFigures(box, actors, bottleneck) {
  const { rate, doing, watermark, queue, busy } = box.parts;
  box.rate = total(actors, "rows_per_second");
  box.doing = doings.find((word) => actors.some((actor) => actor.doing === word));
  // Between two batches, it is chance which of these a sample finds.
  if (box.rate > 0 && ["working", "waiting", "idle"].includes(box.doing)) box.doing = "flowing";
  if (box.actors.includes(bottleneck)) box.doing = "bottleneck";
  setText(rate, `${compact(box.rate)}/s`);
  setText(doing, box.doing);
  doing.dataset.doing = box.button.dataset.doing = box.doing;
  const times = actors.filter((actor) => actor.watermark !== null).map((actor) => Date.parse(actor.watermark));
  setText(watermark, times.length > 0 ? new Date(Math.min(...times)).toISOString().slice(-13, -3) : "–");
  const queued = total(actors, "queued_rows");
  setText(queue, queued > 0 ? `+${compact(queued)}` : "");
  queue.title = "Rows that wait at its inputs";
  busy.style.width = percent(Math.min(total(actors, "busy"), 1));
}
