// What a match calls its players, teams and moments.
import { minutesAndSeconds } from "../format.js";

/** A half's last frame is up to this many milliseconds before its end. */
const lastFrame = 250;

export const nameOf = (player) => player.name;
export const teamName = (game, side) => game.teams[side] || game.report?.teams[side].name || `Team ${"AB"[side]}`;
export const windowName = (name) => (name === "all" ? "whole game" : `last ${parseInt(name)} min`);
export const playerOf = (game, id) => game.players.find((player) => player.id === id);

const halfAt = (game, time) => game.halves.findLast((half) => half.start <= time);

/** The match clock stands still outside the halves. One that has stopped is rounded, as in the report. */
export function clockAt(game, time, isLive = true) {
  const half = halfAt(game, time);
  if (!half) return minutesAndSeconds(0);
  const until = hasEnded(half, time) ? half.end : time;
  const rounding = isLive && !hasEnded(half, time) ? 0 : 500;
  return minutesAndSeconds(half.clock + until - half.start + rounding);
}

const hasEnded = (half, time) => half.end !== null && time >= half.end - lastFrame;

export function isInHalf(game, time) {
  const half = halfAt(game, time);
  return half !== undefined && !hasEnded(half, time);
}

/** Unless a match file lists the halves, one that ends with the input may not have been over. */
export function periodAt(game, time, inPlay, isLive) {
  const half = halfAt(game, time);
  if (!half) return "Before kick-off";
  const name = ["First half", "Second half"][half.number - 1] ?? `Period ${half.number}`;
  if (!hasEnded(half, time)) return inPlay ? name : `${name}, ball dead`;
  const isLast = half === game.halves.at(-1);
  if (isLast && game.halves_are_known) return "Full time";
  if (isLast && !isLive && !game.halves_are_known) return `${name}, end of input`;
  return half.number === 1 ? "Half time" : `End of ${name.toLowerCase()}`;
}
