// Draws a heat map, and its scale.
import { byId, setText } from "../dom.js";
import { windowName } from "./match.js";

/** From the least time to the most; each is lighter than the one before. */
const ramp = [[74, 40, 130], [168, 50, 125], [240, 100, 80], [253, 180, 90], [252, 250, 190]];

const sidesOf = (grid) => grid.split("x").map(Number);
export const cellCount = (grid) => sidesOf(grid).reduce((columns, rows) => columns * rows);

const longest = (map) => Object.values(map.cell_times).reduce((a, b) => Math.max(a, b), 0);

/** By the square root, or one spot where a player waited would leave the rest dark. */
function colourOf(share) {
  const at = Math.sqrt(share) * (ramp.length - 1);
  const step = Math.min(Math.floor(at), ramp.length - 2);
  const mixed = ramp[step].map((from, i) => Math.round(from + (ramp[step + 1][i] - from) * (at - step)));
  return `rgb(${mixed.join(" ")} / 0.9)`;
}

export function drawHeat(pen, field, game, map) {
  const [columns, rows] = sidesOf(map.grid);
  const border = ([low, high], part, parts) => low + ((high - low) * part) / parts;
  const most = longest(map);
  pen.fillStyle = "#06140d73";
  pen.fillRect(0, 0, field.width, field.height);
  for (const [cell, millis] of Object.entries(map.cell_times)) {
    const [column, row] = [cell % columns, Math.floor(cell / columns)];
    pen.fillStyle = colourOf(millis / most);
    pen.fillRect(...field.rectangle(
      border(game.x, column, columns), border(game.y, row, rows),
      border(game.x, column + 1, columns), border(game.y, row + 1, rows)));
  }
}

export function showHeatScale(map) {
  const scale = byId("heat-scale");
  scale.hidden = !map;
  if (!map) return;
  const stops = Array.from({ length: 11 }, (_, step) => colourOf(step / 10));
  scale.firstElementChild.style.background = `linear-gradient(to right, ${stops})`;
  setText(scale.lastElementChild, `${(longest(map) / 1000).toFixed(1)} s in a cell, ${windowName(map.win)}`);
}
