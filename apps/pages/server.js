// Requests to the run. The page asks for all that it shows, so the run never waits for it.
import { recall, remember } from "./storage.js";

/** The token moves from the address to this tab's own storage, where a refresh finds it. */
function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given === null) return recall("token") ?? "";
  history.replaceState(null, "", location.pathname);
  remember("token", given);
  return given;
}

const token = takeToken();
addEventListener("hashchange", () => location.hash.startsWith("#token=") && location.reload());

/** An answer whose status is not 200. */
export class Refusal extends Error {
  constructor(status, text) {
    super(text.trim());
    this.status = status;
  }
}

export async function request(path, parameters = {}, options = {}) {
  const response = await fetch(`${path}?${new URLSearchParams(parameters)}`, {
    headers: { Authorization: `Bearer ${encodeURIComponent(token)}` },
    cache: "no-store",
    signal: AbortSignal.timeout(5000),
    ...options,
  });
  if (!response.ok) throw new Refusal(response.status, await response.text());
  return response;
}

export const get = async (path, parameters) => (await request(path, parameters)).json();

export const post = async (path, parameters) =>
  (await request(path, parameters, { method: "POST", keepalive: true })).json();

export const sleep = (millis) => new Promise((resolve) => setTimeout(resolve, millis));

/** For a request that failed: the bar tells the user of that. Any other error is a bug. */
export function ignoreOutage(error) {
  const isOutage = error instanceof Refusal || error instanceof DOMException ||
    (error instanceof TypeError && /fetch|network|load failed|input stream/i.test(error.message));
  if (!isOutage) reportError(error);
}

/** Runs a task again and again, one at a time, while the tab can be seen and until `signal`. */
export async function poll(millis, signal, task) {
  while (!signal.aborted) {
    const rest = sleep(millis);
    if (!document.hidden) await task().catch(ignoreOutage);
    await rest;
  }
}
