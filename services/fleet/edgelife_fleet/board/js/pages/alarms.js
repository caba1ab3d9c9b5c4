// All alarms, and what has happened lately.

import { alarmRow } from "../alarms.js";
import { read, recall } from "../api.js";
import { clockTime } from "../clock.js";
import { html } from "../dom.js";
import * as pieces from "../pieces.js";
import { sentence } from "../words.js";

export const load = (values) => read("alarms", { ...values, limit: pieces.PAGE_ROWS });

export function render({ rows, total }, values, plant) {
  const events = recall("events", { machine: values.machine, limit: pieces.PAGE_ROWS });
  return [
    html(
      "section.alarms",
      rows.map((alarm) => alarmRow(alarm, plant)),
      !total && html("section.card", pieces.empty("No alarms.")),
      pieces.pager("alarms", values, total),
    ),
    pieces.card("Latest events", null, events.value?.map(eventRow) ?? pieces.unrecalled(events)),
  ];
}

function eventRow({ time, kind, action, message, by }) {
  const what = action === "noted" ? kind.replaceAll("_", " ") : action;
  return html(
    "div.event-row",
    html("time", clockTime(time)),
    html("strong", sentence(what)),
    html("span", message, by && html("small", ` · ${by}`)),
  );
}
