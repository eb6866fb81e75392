// Asking the service for news, and knowing when there is none.
import { get } from "/static/http.js";
import { say } from "/static/words.js";
import { refresh } from "./parts.js";

const PAUSE_MS = 1500;
const PATIENCE_MS = 8000;
const LONGEST_REST_MS = 15_000;
const SLOW_PATIENCE_MS = 60_000;

/** `onContact` gets null while answers come, and otherwise the reason why they do not. */
export function watchService(onAnswer, onContact) {
  let heard = Date.now();
  async function ask() {
    try {
      onAnswer(await get("/sensors", null, AbortSignal.timeout(PATIENCE_MS)));
      heard = Date.now();
      onContact(null);
    } catch (error) {
      onContact(error.message);
    }
    setTimeout(ask, PAUSE_MS);
  }
  // A service that hangs, or a computer that has slept, gives no error to go by.
  setInterval(() => Date.now() - heard > PATIENCE_MS && onContact(say("web.unreachable")), 500);
  ask();
}

/**
 * Keeps a part of the page up to date with `show(await load(read))`, where `read` is a `get`.
 * `soon()` rests up to ten times as long as the last request took, so that an open page is no burden.
 * `now()` does not wait, and drops the answer to any earlier request.
 */
export function feed(load, show, fault) {
  let due = 0;
  let latest = 0;
  async function now() {
    const [turn, began] = [++latest, performance.now()];
    due = Infinity;
    try {
      const answer = await load((path, query) => get(path, query, AbortSignal.timeout(SLOW_PATIENCE_MS)));
      if (turn !== latest) return;
      due = performance.now() + Math.min(10 * (performance.now() - began), LONGEST_REST_MS);
      await show(answer);
      refresh(fault);
    } catch (error) {
      if (turn !== latest) return;
      due = 0;
      refresh(fault, error.message);
    }
  }
  return { now, soon: () => performance.now() >= due && now() };
}
