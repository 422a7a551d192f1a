// Finds stages by their names, or by the settings and SQL of their owners.

/** The stages that have every word, and with them those that their rows come from or go straight to. */
export function search(layout, text) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return null;
  const settings = new Map(layout.parts.map((part) => {
    const values = part.settings.filter(({ key, written }) => written && key !== "input").map(({ value }) => value);
    return [part.name, values.join("\n")];
  }));
  const found = new Set();
  for (const { name, owner } of layout.stages) {
    const known = `${name}\n${settings.get(owner) || ""}`.toLowerCase();
    if (words.every((word) => known.includes(word))) found.add(name);
  }

  // A stage's inputs come before it in the list.
  const shown = new Set(found);
  for (const { name, inputs } of [...layout.stages].reverse()) {
    if (shown.has(name)) inputs.forEach((input) => shown.add(input));
  }
  for (const { name, inputs } of layout.stages) {
    if (inputs.some((input) => found.has(input))) shown.add(name);
  }
  return { found, shown };
}
