// The bar at the top: the run's state and progress, and the controls of a replay.
import { byId, setChoices, setText } from "./dom.js";
import { ignoreOutage, post } from "./server.js";

const speeds = [0.25, 0.5, 1, 2, 4, 8, 16, 32, 64];

const wording = {
  live: ["Live"],
  paused: ["Paused"],
  waiting: ["Waiting", "The run has lost a node."],
  ended: ["Ended", "The run has ended."],
  stopped: ["Stopped", "The run was stopped by a signal, before the end of its input."],
  failed: ["Failed", "The run has failed."],
  lost: ["No connection", "The run does not answer.",
    "It may have ended. This is the last that was seen of it; the page keeps trying."],
  locked: ["No access", "This page has no token for the run.",
    "Open the whole address that cep run --ui printed. Each run has a new one."],
};

let pace = null;
/** Answers to requests that were sent before a change still tell of the old pace. */
let changedAt = 0;

export function showState(state, lines) {
  const [label, headline = "", advice = ""] = wording[state];
  const notice = byId("notice");
  byId("state").dataset.state = notice.dataset.state = state;
  setText(byId("state"), label);
  notice.hidden = headline === "";
  setText(notice.firstElementChild, headline);
  setText(notice.lastElementChild, lines?.join("\n") ?? advice);
  byId("pause").disabled = byId("speed").disabled = headline !== "";
}

export function showRun(run, askedAt) {
  if (askedAt < changedAt && !run.end) return;
  const name = run.topology.split("/").pop();
  setText(byId("run-name"), name);
  byId("run-name").title = run.topology;
  document.title = `${name} · cep`;
  byId("progress").hidden = run.progress === null || run.end !== null;
  byId("progress").value = run.progress ?? 0;
  showPace(run.replay);
  if (run.end) showState(!run.end.succeeded ? "failed" : run.end.stopped ? "stopped" : "ended", run.end.lines);
  else if (run.loss) showState("waiting", [`It has ${run.loss}, and waits to go back to a checkpoint.`]);
  else showState(pace?.paused ? "paused" : "live");
}

function showPace(latest) {
  const speedIsNew = latest?.speed !== pace?.speed;
  pace = latest;
  byId("replay").hidden = pace === null;
  if (pace === null) return;
  setText(byId("pause"), pace.paused ? "Play" : "Pause");
  if (!speedIsNew) return;
  const offered = [...new Set([...speeds, pace.speed])].sort((a, b) => a - b);
  setChoices(byId("speed"), offered.map((speed) => [speed, `${speed}×`]));
  byId("speed").value = pace.speed;
}

function changePace(change) {
  post("/view/replay", change).then((run) => {
    changedAt = performance.now();
    showRun(run, changedAt);
  }, ignoreOutage);
}

byId("pause").onclick = () => changePace({ paused: !pace.paused });
byId("speed").onchange = () => changePace({ speed: byId("speed").value });
// A button keeps the focus after a click, so Space is taken from it. Enter still presses it.
for (const type of ["keydown", "keyup"]) {
  addEventListener(type, (event) => {
    if (event.key !== " " || pace === null || byId("pause").disabled || event.target.matches("select, #search")) return;
    event.preventDefault();
    if (type === "keydown" && !event.repeat) byId("pause").click();
  });
}
