// Keeps what a page has asked the API up to date, for as long as the page shows it.

import { query, request } from "./api.js";
import { useLayoutEffect, useReducer, useRef } from "./preact.js";

export const LIVE_MS = 1500;
export const HISTORY_MS = 3000;
export const SELDOM_MS = 30_000;

const LATE_MS = 3000;
const LONGEST_PRESS_MS = 2000;
const ANSWERS_KEPT = 40;

// Going back draws a page from these at once, at its full height, so its place can be restored.
const answers = new Map();
let heldUntilMs = 0;

/** Nothing moves for this long, or a tap could land on another machine's button. */
export const holdStill = (ms) => (heldUntilMs = performance.now() + ms);
addEventListener("pointerdown", () => holdStill(LONGEST_PRESS_MS));
addEventListener("pointercancel", () => holdStill(0));
addEventListener("click", () => holdStill(0), { capture: true });

export const askAgain = () => dispatchEvent(new Event("changed"));
document.addEventListener("visibilitychange", askAgain);

/**
 * The latest answer, as `{value, error, late}`. An error leaves the last value in place, and so
 * does a change of `values` until their answer comes. With no `path`, nothing is asked.
 */
export function useAnswer(path, values = {}, everyMs = LIVE_MS) {
  const address = path && `${path}?${query(values)}`;
  const [, redraw] = useReducer((times) => times + 1, 0);
  const shown = useRef({});
  useLayoutEffect(() => (address ? follow(address, everyMs, redraw) : undefined), [address]);
  shown.current = answers.get(address) ?? (address ? { value: shown.current.value } : {});
  return shown.current;
}

function follow(address, everyMs, redraw) {
  let turn = 0;
  let timer;

  function keep(news) {
    const answer = { ...answers.get(address), ...news };
    answers.delete(address);
    answers.set(address, answer);
    if (answers.size > ANSWERS_KEPT) answers.delete(answers.keys().next().value);
    redraw();
  }

  async function ask() {
    const ownTurn = ++turn;
    clearTimeout(timer);
    timer = setTimeout(() => keep({ late: true }), LATE_MS);
    const news = await request(address).then(
      (value) => ({ value, error: null }),
      (error) => ({ error }),
    );
    if (ownTurn === turn) clearTimeout(timer);
    while (performance.now() < heldUntilMs) await new Promise((wake) => setTimeout(wake, 50));
    if (ownTurn !== turn) return;
    keep({ ...news, late: false });
    timer = setTimeout(ask, news.error ? Math.min(everyMs, HISTORY_MS) : everyMs);
  }

  ask();
  addEventListener("changed", ask);
  return () => {
    turn += 1;
    clearTimeout(timer);
    removeEventListener("changed", ask);
  };
}
