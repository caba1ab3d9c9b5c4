// The plant's edges, most urgent first.

import { alarmRow } from "../alarms.js";
import { read } from "../api.js";
import { html } from "../dom.js";
import { icon } from "../icons.js";
import * as pieces from "../pieces.js";
import { CONDITIONS, METHODS, count, duration, microns, plural, whatIsLeft } from "../words.js";

const ALARMS_SHOWN = 3;
const ALWAYS_COUNTED = ["change_now", "change_soon", "check", "good"];

export async function load(values) {
  const [edges, alarms] = await Promise.all([
    read("edges", { ...values, limit: pieces.PAGE_ROWS }),
    read("alarms", { machine: values.machine, waiting: true, limit: ALARMS_SHOWN }),
  ]);
  return { edges, alarms };
}

export function render({ edges, alarms }, values, plant) {
  const counted = Object.entries(edges.conditions).filter(
    ([condition, number]) => number || [...ALWAYS_COUNTED, values.condition].includes(condition),
  );
  const more = alarms.total - alarms.rows.length;
  const everyAlarm = { href: pieces.link("alarms", { machine: values.machine }) };
  return [
    html(
      "nav.tiles",
      counted.map(([condition, number]) => tile(condition, number, values)),
    ),
    html(
      "section.alarms",
      alarms.rows.map((alarm) => alarmRow(alarm, plant)),
      more > 0 && html("a.more", everyAlarm, `${plural(more, "more alarm")} waiting`, icon("next")),
    ),
    pieces.card(
      values.machine ? `Edges of ${values.machine}` : "Edges by urgency",
      pieces.searchBox("", values, "Machine or tool"),
      edges.rows.length ? [columnNames(), edges.rows.map(row)] : pieces.empty(nothing(values)),
      pieces.pager("", values, edges.total),
    ),
  ];
}

const nothing = ({ search, condition }) =>
  search || condition ? "No edge matches." : "Edges appear here as soon as a tool cuts.";

function tile(condition, number, values) {
  const chosen = values.condition === condition;
  const href = pieces.link("", { ...values, offset: 0, condition: chosen ? "" : condition });
  return html(
    `a.tile.${number ? condition : "unknown"}`,
    { href, "aria-current": chosen && "true" },
    icon(condition),
    html("strong", count(number)),
    html("span", CONDITIONS[condition]),
  );
}

const columnNames = () =>
  html(
    "div.edge-row.column-names",
    { "aria-hidden": "true" },
    html("span.which", "Edge"),
    html("span.state", "Condition"),
    html("span.left", "Left, and range"),
    html("span.life", "Life used"),
    html("span.when", "Change at"),
  );

function row(edge) {
  const { machine, tool, estimate } = edge;
  const left = whatIsLeft(estimate);
  const inCut =
    edge.in_cut && edge.freshness === "live" && html("span.in-cut", icon("live"), "In cut");
  return html(
    `a.edge-row.${edge.condition}.${edge.freshness}`,
    { href: pieces.link("edge", { machine, tool }) },
    html(
      "div.which",
      html("strong", html("span.machine", machine), " ", tool),
      html("small", pieces.freshnessTag(edge), inCut, edge.tool_type),
    ),
    html("div.state", pieces.badge(edge.condition)),
    html("div.left", html("strong", left?.amount ?? "–"), html("small", left?.range)),
    html("div.life", pieces.lifeBar(estimate), html("small", usage(edge))),
    html(
      "div.when",
      html("strong", pieces.changeTime(edge) ?? "–"),
      html("small", METHODS[estimate.method]),
    ),
  );
}

function usage({ estimate, limit_um, known_age }) {
  const age = `${known_age ? "" : "≥ "}${duration(estimate.age_s)} cut`;
  if (estimate.wear_um == null) return age;
  const wear = limit_um
    ? `${Math.round(estimate.wear_um)} of ${microns(limit_um)}`
    : microns(estimate.wear_um);
  return `${age} · ${wear}`;
}
