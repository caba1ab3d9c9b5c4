// Small parts that several pages share.

import { query } from "./api.js";
import { clockTime, secondsSince } from "./clock.js";
import { html, svg } from "./dom.js";
import { icon } from "./icons.js";
import { CONDITIONS, count, duration } from "./words.js";

export const PAGE_ROWS = 50;

export const link = (page, values = {}) => `#/${page}?${query(values)}`.replace(/\?$/, "");
export const percent = (share) => `${(100 * share).toFixed(2)}%`;

export const badge = (condition) =>
  html(`span.badge.${condition}`, icon(condition), CONDITIONS[condition]);

export const tag = (text) => html("span.tag", text);
export const empty = (text) => html("p.empty", text);

export const card = (title, aside, ...content) =>
  html("section.card", html("header", html("h2", title), aside), content);

/** Says so if a machine's or an edge's figures are not live. */
export function freshnessTag({ freshness, heard }) {
  if (freshness === "replay") return tag("Replay");
  if (freshness === "waiting") return tag("No data yet");
  const text = `Stale for ${duration(secondsSince(heard))}`;
  return freshness === "stale" && html("span.tag.warning", icon("stale"), text);
}

/** The likely clock time of the change; only while time passes as the estimate supposes. */
export function changeTime({ freshness, heard, estimate }, bound = "likely") {
  if (freshness !== "live" || !estimate.change_in_s) return null;
  return clockTime(Date.parse(heard) + 1000 * estimate.change_in_s[bound]);
}

/** Life used, and where the end may come, to the scale of the most hopeful life. */
export function lifeBar({ age_s, rul_s }) {
  const whole = age_s + (rul_s?.high ?? 0);
  if (!rul_s || !whole) return svg("svg.life-bar", svg("rect.track", { width: "100%" }));
  const at = (leftS) => percent((age_s + leftS) / whole);
  const label = `${Math.round((100 * age_s) / (age_s + rul_s.likely || 1))}% of its life is used`;
  return svg(
    "svg.life-bar",
    { role: "img", "aria-label": label },
    svg("rect.track", { width: "100%" }),
    svg("rect.range", { x: at(rul_s.low), width: percent((rul_s.high - rul_s.low) / whole) }),
    svg("rect.used", { width: at(0) }),
    svg("line.end", { x1: at(rul_s.likely), x2: at(rul_s.likely), y1: 0, y2: "100%" }),
  );
}

/** Filters as the operator types, without filling the browser's history. */
export function searchBox(page, values, hint) {
  function oninput({ target }) {
    location.replace(link(page, { ...values, offset: 0, search: target.value }));
  }
  const attributes = { type: "search", placeholder: hint, "aria-label": hint, maxlength: 100 };
  return html("input.search", { ...attributes, value: values.search, oninput });
}

export function pager(page, values, total) {
  const first = Number(values.offset ?? 0);
  if (!first && total <= PAGE_ROWS) return null;
  const last = Math.min(total, first + PAGE_ROWS);
  const to = (offset) => ({ href: link(page, { ...values, offset }) });
  return html(
    "nav.pager",
    html("span", `${count(Math.min(first + 1, last))} to ${count(last)} of ${count(total)}`),
    first > 0 && html("a.button", to(Math.max(0, first - PAGE_ROWS)), icon("back"), "Previous"),
    last < total && html("a.button", to(last), "Next", icon("next")),
  );
}

/** What to show in place of history that has not come. */
export function unrecalled({ error }) {
  if (!error) return empty("Loading…");
  return empty(
    error.status === 404 ? "Nothing recorded yet." : "History is not available just now.",
  );
}
