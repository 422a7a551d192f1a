// Draws what moves: shots, players, the referee and the balls.
import { byId } from "../dom.js";
import { circle, line } from "./field.js";

/** Milliseconds of event time for which a shot stays bright. */
const shotGlow = 4000;
const faintShots = 5;
const highlight = "#ffe14d";

const radiusOn = (field) => Math.min(Math.max(field.scale * 1200, 9), 14);
const fontOf = (pixels) => `700 ${pixels}px system-ui, sans-serif`;

export function drawFigures(field, game, scene, shots, chosen) {
  const pen = field.pen(byId("figures"));
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.lineCap = pen.lineJoin = "round";
  const taken = shots.filter((shot) => shot.start <= scene.time);
  const bright = taken.filter((shot) => shot.id === chosen.shot || scene.time < shot.end + shotGlow);
  for (const shot of new Set([...taken.slice(-faintShots), ...bright])) {
    drawShot(pen, field, game, shot, scene.time, bright.includes(shot));
  }

  const colours = [field.colour("side-0"), field.colour("side-1")];
  const players = new Map(game.players.map((player) => [player.id, player]));
  const prominence = (person) => (person.id === scene.holder ? 2 : Number(person.id === chosen.player));
  for (const person of scene.people.sort((a, b) => prominence(a) - prominence(b))) {
    const player = players.get(person.id);
    if (!player && person.id !== 0) continue; // The list of players comes later than the frames.
    drawPerson(pen, field, { ...person, shirt: player?.shirt }, colours[player?.side], scene.holder, chosen.player);
  }
  for (const ball of scene.balls) drawBall(pen, field, game, ball);
  for (const shot of bright) labelShot(pen, field, shot);
}

/** The id of the player who is drawn at a point, if any is. */
export function playerAt(field, scene, [x, y]) {
  const distance = (person) => {
    const at = field.point(person.x, person.y);
    return Math.hypot(at[0] - x, at[1] - y);
  };
  const near = scene.people.filter((person) => person.id !== 0 && distance(person) < 2 * radiusOn(field));
  return near.sort((a, b) => distance(a) - distance(b))[0]?.id;
}

/** The referee has no team, and so no colour. */
function drawPerson(pen, field, person, colour, holder, chosen) {
  const at = field.point(person.x, person.y);
  const radius = radiusOn(field) * (colour ? 1 : 0.75);
  const hasBall = Boolean(colour) && person.id === holder;
  if (hasBall) {
    pen.fillStyle = `${highlight}55`;
    circle(pen, at, radius + 9);
    pen.fill();
  }
  if (person.id === chosen) {
    pen.strokeStyle = "#fff";
    pen.lineWidth = 1.5;
    circle(pen, at, radius + 5);
    pen.stroke();
  }
  pen.fillStyle = colour ?? "#15191b";
  pen.strokeStyle = hasBall ? highlight : "#ffffffd9";
  pen.lineWidth = hasBall ? 3 : 1.25;
  circle(pen, at, radius);
  pen.fill();
  pen.stroke();
  pen.fillStyle = "#fff";
  pen.font = fontOf(Math.round(radius * 1.05));
  pen.fillText(colour ? person.shirt : "R", at[0], at[1] + 0.5, radius * 1.7);
}

/** A ball in the air rises from its shadow. Spare balls beside the pitch are faint. */
function drawBall(pen, field, game, ball) {
  const [x, y] = field.point(ball.x, ball.y);
  const within = (at, [low, high]) => at >= low && at <= high;
  const lift = Math.min(Math.max(ball.z, 0) * field.scale * 0.6, 30);
  const radius = radiusOn(field) * 0.42;
  pen.globalAlpha = within(ball.x, game.x) && within(ball.y, game.y) ? 1 : 0.45;
  pen.fillStyle = "#00000059";
  circle(pen, [x + 1, y + 1.5], radius);
  pen.fill();
  pen.fillStyle = "#fff";
  pen.strokeStyle = "#15191b";
  pen.lineWidth = 1.25;
  circle(pen, [x, y - lift], radius + lift / 12);
  pen.fill();
  pen.stroke();
  pen.globalAlpha = 1;
}

/** Solid as far as the ball flew; until its outcome is known, dashed from there to the goal line. */
function drawShot(pen, field, game, shot, time, isBright) {
  const along = (share) => field.point(...shot.from.map((at, axis) => at + (shot.to[axis] - at) * share));
  const flown = time >= shot.end ? 1 : (time - shot.start) / (shot.end - shot.start);
  const ahead = shot.to[1] - shot.from[1];
  pen.strokeStyle = pen.fillStyle = highlight;
  pen.globalAlpha = isBright ? 1 : 0.35;
  pen.lineWidth = isBright ? 3 : 1.5;
  line(pen, along(0), along(flown));
  circle(pen, along(0), pen.lineWidth + 1);
  pen.fill();
  pen.globalAlpha = 1;
  if (isBright && !shot.outcome && Math.abs(ahead) > 500) {
    pen.lineWidth = 1.5;
    pen.setLineDash([2, 6]);
    line(pen, along(flown), along((game.goals[Number(ahead > 0)].y - shot.from[1]) / ahead));
    pen.setLineDash([]);
  }
}

function labelShot(pen, field, shot) {
  const [x, y] = field.point(...shot.from);
  const label = [`Shot, ${shot.kmh} km/h`, Math.min(Math.max(x, 60), field.width - 60), Math.min(y + 40, field.height - 10)];
  pen.font = fontOf(12);
  pen.fillStyle = highlight;
  pen.strokeStyle = "#06140dcc";
  pen.lineWidth = 4;
  pen.strokeText(...label);
  pen.fillText(...label);
}
