// Around the pitch: the score, the match clock, each team's figures, and who has the ball.
import { byId, setText } from "../dom.js";
import { clockAt, nameOf, periodAt, playerOf, teamName, windowName } from "./match.js";

export function showClock(game, scene, isLive) {
  setText(byId("clock"), clockAt(game, scene.time, isLive));
  setText(byId("period"), periodAt(game, scene.time, scene.inPlay, isLive));
  const holder = playerOf(game, scene.holder);
  byId("holder").hidden = !holder;
  if (holder) setText(byId("holder"), `${nameOf(holder)} has the ball`);
}

export function showTeams(game, chosenWindow) {
  const shares = game.shares[game.windows.indexOf(chosenWindow)].map(Number);
  const span = chosenWindow === "all" ? "" : `, ${windowName(chosenWindow)}`;
  const teams = game.report?.teams;
  setText(byId("score"), teams?.map((team) => team.goals).join("–") ?? "");
  for (const [side, share] of shares.entries()) {
    const [name, possession, xg, passes] = document.querySelector(`.team.side-${side}`).children;
    setText(name, teamName(game, side));
    setText(possession, `${shares[0] + shares[1] > 0 ? `${share}%` : "No"} possession${span}`);
    setText(xg, teams ? `${teams[side].xg} xG` : "");
    setText(passes, teams ? `${teams[side].passes} passes` : "");
    byId("shares").children[side].style.flexGrow = shares[0] + shares[1] > 0 ? share : 1;
  }
}
