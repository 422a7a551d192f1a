// The topology page: asks for the status each second, and for the graph after a reload.
import { byId, element, rebuild } from "../dom.js";
import { toMillis } from "../format.js";
import { get, poll, sleep } from "../server.js";
import { Detail } from "./detail.js";
import { Graph } from "./graph.js";
import { showReloadCard } from "./reload.js";
import { search } from "./search.js";
import { offerZoom } from "./zoom.js";

const graph = new Graph((actors) => detail.open(actors));
const detail = new Detail((actor) => graph.mark(actor), () => graph.focusMarked());

let layout = null;
let status = null;
/** What the layout was fetched after. Settings change a moment later than the count of reloads. */
let layoutVersion = "";
let lastReload = null;

export function open(signal, isLive) {
  detail.tapUntil(isLive ? signal : null);
  show();
  // The status of thousands of actors is megabytes, so it is asked for less often.
  if (isLive) poll(1000, signal, () => fetchState().then(show).then(() => sleep(status.actors.length / 2)));
}

export const takeLastState = fetchState;

async function fetchState() {
  const latest = await get("/status", { format: "json" });
  const version = `${latest.reloads} ${lastReload?.when}`;
  if (version !== layoutVersion) layout = await get("/view/graph");
  layoutVersion = version;
  status = latest;
}

function show() {
  if (status === null || byId("topology").hidden) return;
  const findings = [status.bottleneck, ...status.time].map(({ explanation }) => toMillis(explanation));
  const isOver = status.actors.every((actor) => actor.doing === "finished");
  rebuild(byId("flow"), isOver ? ["Every actor has finished."] : findings,
    (lines) => lines.map((line) => element("p", {}, line)));
  graph.show(layout, status, search(layout, byId("search").value));
  detail.show(layout, status);
}

export function showReload(reload) {
  lastReload = reload;
  showReloadCard(reload);
}

byId("search").oninput = show;
offerZoom(show);
