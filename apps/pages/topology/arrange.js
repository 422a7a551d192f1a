// Sorts actors into boxes, threads and hosts. A box holds the instances of a stage on one thread.

function entryOf(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

/** A stage's column is one past those of its inputs, which come before it in the list. */
function columnsOf(stages) {
  const columns = new Map();
  for (const { name, inputs } of stages) {
    columns.set(name, Math.max(-1, ...inputs.map((input) => columns.get(input))) + 1);
  }
  return columns;
}

export const stagesByActor = (layout) =>
  new Map(layout.stages.flatMap((stage) => stage.actors.map((actor) => [actor, stage])));

/** More boxes than this in one column of a thread are only counted. */
const longestColumn = 50;

/**
 * Hosts as [name, threads], and their threads as [name, boxes, more]. The host of `cep run` is "".
 * `more` counts, by column, the boxes that there is no room for. `results` are a search's, or null.
 */
export function arrange(layout, status, results) {
  const columns = columnsOf(layout.stages);
  const stages = stagesByActor(layout);
  const hosts = new Map();
  for (const { actor, thread, node } of status.actors) {
    const stage = stages.get(actor);
    if (!stage) continue; // A reload came between the two answers.
    if (results && !results.shown.has(stage.name)) continue;
    const boxes = entryOf(entryOf(hosts, node ?? "", () => new Map()), thread, () => new Map());
    const isFound = results?.found.has(stage.name) ?? false;
    const makeBox = () => ({ stage: stage.name, column: columns.get(stage.name), inputs: stage.inputs, isFound, actors: [] });
    entryOf(boxes, stage.name, makeBox).actors.push(actor);
  }
  return [...hosts].map(([host, threads]) =>
    [host, [...threads].map(([thread, boxes]) => [thread, ...shortened([...boxes.values()], status.bottleneck.actor)])]);
}

/** What was searched for goes first, and the bottleneck is never left out. */
function shortened(boxes, bottleneck) {
  const lengths = {};
  const more = {};
  const kept = boxes.sort((a, b) => b.isFound - a.isFound).filter(({ column, actors }) => {
    lengths[column] = (lengths[column] ?? 0) + 1;
    if (lengths[column] <= longestColumn || actors.includes(bottleneck)) return true;
    more[column] = (more[column] ?? 0) + 1;
    return false;
  });
  return [kept, more];
}
