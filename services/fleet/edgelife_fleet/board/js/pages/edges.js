// The plant's edges, most urgent first.

import { alarmRows } from "../alarms.js";
import { useAnswer } from "../answers.js";
import { PAGE_ROWS, Pager, Search } from "../filters.js";
import { icon } from "../icons.js";
import * as pieces from "../pieces.js";
import { html } from "../preact.js";
import { filter, link } from "../route.js";
import * as words from "../words.js";

const ALARMS_SHOWN = 3;
const USUAL_TILES = ["change_now", "change_soon", "good", "check"];

export function EdgesPage({ values, plant }) {
  const { machine } = values;
  const answer = useAnswer("edges", { ...values, limit: PAGE_ROWS });
  // One machine's tablet shows all its alarms, shelved or not. The plant's shows those that wait.
  const asked = machine ? { machine } : { waiting: true, limit: ALARMS_SHOWN };
  const alarms = useAnswer("alarms", asked).value ?? { rows: [], total: 0 };
  const edges = pieces.usable(answer);
  if (!edges) return html`<${pieces.Unanswered} answer=${answer} />`;
  const more = alarms.total - alarms.rows.length;
  return html`
    <${Tiles} counts=${edges.conditions} chosen=${values.condition} />
    <section class="alarms">
      ${alarmRows(alarms.rows, plant)}
      ${more > 0 && html`
        <a class="more" href=${link("alarms")}>
          ${words.plural(more, "more alarm")} waiting${icon("next")}
        </a>
      `}
    </section>
    <${pieces.Card}
      title=${machine ? `Edges of ${machine}` : "Edges by urgency"}
      aside=${html`<${Search} values=${values} hint="Machine, tool or type" />`}
    >
      ${edges.rows.length ? [columnNames(), edges.rows.map(row)] : pieces.empty(nothing(values))}
      <${Pager} values=${values} total=${edges.total} />
    <//>
  `;
}

const nothing = ({ search, condition }) =>
  search || condition ? "No edge matches." : "Edges appear here as soon as a tool cuts.";

function Tiles({ counts, chosen }) {
  const tile = ([condition, number]) => html`
    <button
      key=${condition}
      class="tile ${number ? condition : "unknown"}"
      aria-pressed=${condition === chosen}
      onClick=${() => filter({ condition: condition === chosen ? "" : condition })}
    >
      ${icon(condition)}
      <strong>${words.count(number)}</strong>
      <span>${words.CONDITIONS[condition]}</span>
    </button>
  `;
  // Zeros fill the row, so that it keeps its look from day to day.
  const counted = Object.keys(counts).filter((name) => counts[name] || name === chosen);
  const shown = [...new Set([...counted, ...USUAL_TILES])].slice(0, Math.max(counted.length, 4));
  const isShown = ([name]) => shown.includes(name);
  return html`<div class="tiles">${Object.entries(counts).filter(isShown).map(tile)}</div>`;
}

const columnNames = () => html`
  <div class="edge-row column-names" aria-hidden="true">
    <span class="which">Edge</span>
    <span class="state">Condition</span>
    <span class="left">Left, and range</span>
    <span class="life">Life used</span>
    <span class="when">Change at</span>
  </div>
`;

function row(edge) {
  const { machine, tool, estimate } = edge;
  const left = words.whatIsLeft(estimate);
  const range = edge.condition === "breakage" ? "unless broken" : left?.range;
  const inCut = edge.in_cut && edge.freshness === "live";
  return html`
    <a
      key="${machine} ${tool}"
      class="edge-row ${edge.condition} ${edge.freshness}"
      href=${link("edge", { machine, tool })}
    >
      <div class="which">
        <strong>${pieces.toolName(edge)}</strong>
        <small>
          ${pieces.freshnessTag(edge)}
          ${edge.parked && pieces.tag("Parked")}
          ${edge.origin === "signals" && pieces.tag("Change inferred")}
          ${edge.tool_type}
          ${inCut && html`<span class="in-cut">${icon("live")}In cut</span>`}
        </small>
      </div>
      <div class="state">${pieces.badge(edge.condition)}</div>
      <div class="left"><strong>${left?.amount ?? "–"}</strong><small>${range}</small></div>
      <div class="life">${pieces.lifeBar(estimate)}<small>${usage(edge)}</small></div>
      <div class="when">
        <strong>${pieces.changeTime(edge) ?? "–"}</strong>
        <small>${words.METHODS[estimate.method]}</small>
      </div>
    </a>
  `;
}

function usage({ estimate: { age_s, wear_um }, limit_um, known_age }) {
  const age = known_age ? `${words.duration(age_s)} cut` : "Age unknown";
  if (wear_um == null) return age;
  if (!limit_um) return `${age} · ${words.microns(wear_um)}`;
  return `${age} · ${Math.round(wear_um)} of ${words.microns(limit_um)}`;
}
