// Small parts that several pages share.

import { clockTime, secondsSince } from "./clock.js";
import { icon } from "./icons.js";
import { html } from "./preact.js";
import { link } from "./route.js";
import { CONDITIONS, duration, sentence } from "./words.js";

export const percent = (share) => `${(100 * share).toFixed(2)}%`;
export const operates = (plant) => plant.role === "operator";

export const badge = (condition) => html`
  <span class="badge ${condition}">${icon(condition)}${CONDITIONS[condition]}</span>
`;
export const tag = (text) => html`<span class="tag">${text}</span>`;
export const empty = (text) => html`<p class="empty">${text}</p>`;
export const toolName = ({ machine, tool }) =>
  html`<span class="machine">${machine}</span> ${tool}`;

export const figure = (name, value, detail) => html`
  <div class="figure">
    <span>${name}</span><strong>${value ?? "–"}</strong><small>${detail}</small>
  </div>
`;

export const Notice = ({ children }) => html`<section class="card">${empty(children)}</section>`;

export const Card = ({ title, aside, children }) => html`
  <section class="card" aria-label=${title}>
    <header><h2>${title}</h2>${aside}</header>
    ${children}
  </section>
`;

/** An answer's value, unless the server has since refused. Offline, the frame greys it out. */
export const usable = ({ value, error }) => (error?.status ? undefined : value);

/** What to say in place of an answer that has not come. */
export const unanswered = ({ error }) => (error ? `${sentence(error.message)}.` : "Loading…");

export const Unanswered = ({ answer }) => html`<${Notice}>${unanswered(answer)}<//>`;

/** Says so if a machine's or an edge's figures are not live. */
export function freshnessTag({ freshness, heard }) {
  if (freshness === "replay") return tag("Replay");
  if (freshness === "waiting") return tag("No data yet");
  const text = `Stale for ${duration(secondsSince(heard))}`;
  return freshness === "stale" && html`<span class="tag warning">${icon("stale")}${text}</span>`;
}

/** The likely clock time of the change; only while time passes as the estimate supposes. */
export function changeTime({ freshness, heard, parked, condition, estimate }, bound = "likely") {
  if (["breakage", "change_now"].includes(condition)) return "Now";
  if (freshness !== "live" || parked || !estimate.change_in_s) return null;
  return clockTime(Date.parse(heard) + 1000 * estimate.change_in_s[bound]);
}

export function toolChips({ name, tools, parked }, shown) {
  const chip = (tool) => html`
    <a
      key=${tool}
      class="chip ${tools[tool]} ${parked.includes(tool) ? "parked" : ""}"
      href=${link("edge", { machine: name, tool })}
      aria-label="${tool}: ${CONDITIONS[tools[tool]]}"
    >
      ${icon(tools[tool])}${tool}${parked.includes(tool) && html`<small>parked</small>`}
    </a>
  `;
  return html`<div class="chips">${shown.map(chip)}</div>`;
}

const BAR_LIVES = 1.2;

/** Life used, and where the end may come. The likely end is at the same place on every bar. */
export function lifeBar({ used, rul_s, parts }) {
  const track = html`<rect class="track" width="100%" />`;
  const left = rul_s ?? parts;
  if (!left || used == null) return html`<svg class="life-bar">${track}</svg>`;
  const end = (bound) => (left.likely ? used + ((1 - used) * left[bound]) / left.likely : used);
  const [low, high] = [end("low"), Math.min(end("high"), BAR_LIVES)];
  const at = (lives) => percent(lives / BAR_LIVES);
  return html`
    <svg class="life-bar" role="img" aria-label="${Math.round(100 * used)}% of its life is used">
      ${track}
      <rect class="range" x=${at(low)} width=${at(Math.max(0, high - low))} />
      <rect class="used" width=${at(used)} />
      <line class="end" x1=${at(1)} x2=${at(1)} y1="0" y2="100%" />
    </svg>
  `;
}

/** `columns` maps each heading to a function of the row. On a phone, each row is a small card. */
export const Table = ({ columns, rows, rowKey }) => html`
  <table>
    <thead><tr>${Object.keys(columns).map((name) => html`<th>${name}</th>`)}</tr></thead>
    <tbody>
      ${rows.map((row) => html`
        <tr key=${rowKey?.(row)}>
          ${Object.entries(columns).map(([name, cell]) => html`
            <td data-name=${name}>${cell(row) ?? "–"}</td>
          `)}
        </tr>
      `)}
    </tbody>
  </table>
`;
