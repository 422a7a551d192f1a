// The card of the last reload. What needs a look comes first, and long lists are folded.
import { byId, element, rebuild, setText } from "../dom.js";
import { whole } from "../format.js";

const kinds = ["reset", "changed", "added", "removed", "moved", "kept"];
const longestOpenList = 200;

/** A message's lines after the first are indented, and its caret needs them unwrapped. */
function message(text, className) {
  const [first, ...rest] = text.trimEnd().split("\n");
  return element("div", { class: className }, element("p", {}, first), element("pre", {}, rest.join("\n")));
}

function stageList(line, kind) {
  if (kind !== "kept" && line.length <= longestOpenList) return element("p", {}, line);
  const names = line.slice(`${kind}: `.length);
  const count = names.replace(/\([^)]*\)/g, "").split(", ").length;
  const summary = element("summary", {}, `${kind}: ${whole(count)} ${count === 1 ? "stage" : "stages"}`);
  return element("details", {}, summary, names);
}

function partsOf(reload) {
  if (reload === null) return [element("p", { class: "quiet" }, "None yet. Edit the topology, then run cep reload.")];
  const entries = reload.text.split(/\n(?=\S)/).map((entry) => entry.trimEnd());
  if (!reload.took_effect) return entries.map((entry) => message(entry, "error"));
  const isList = (entry, kind) => entry.startsWith(`${kind}: `);
  const switches = entries.filter((entry) => entry.startsWith("switched after"));
  const warnings = entries.filter((entry) => !switches.includes(entry) && !kinds.some((kind) => isList(entry, kind)));
  return [
    ...warnings.map((entry) => message(entry, "warning")),
    ...kinds.flatMap((kind) => entries.filter((entry) => isList(entry, kind)).map((entry) => stageList(entry, kind))),
    ...switches.map((entry) => element("p", {}, entry)),
  ];
}

export function showReloadCard(reload) {
  if (!rebuild(byId("reload"), reload, partsOf) || reload === null) return;
  const state = byId("reload-state");
  const time = new Date(reload.when).toLocaleTimeString();
  state.className = reload.took_effect ? "done" : "refused";
  setText(state, `${reload.took_effect ? "took effect" : "was refused"} at ${time}`);
}
