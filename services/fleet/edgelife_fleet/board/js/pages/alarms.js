// All alarms, and what has happened lately.

import { alarmRows } from "../alarms.js";
import { HISTORY_MS, useAnswer } from "../answers.js";
import { PAGE_ROWS, Pager } from "../filters.js";
import { icon } from "../icons.js";
import { Card, Notice, Unanswered, usable } from "../pieces.js";
import { html } from "../preact.js";
import { link } from "../route.js";
import { eventRows } from "./events.js";

const EVENTS_SHOWN = 10;

export function AlarmsPage({ values, plant }) {
  const answer = useAnswer("alarms", { ...values, limit: PAGE_ROWS });
  const events = useAnswer("events", { machine: values.machine, limit: EVENTS_SHOWN }, HISTORY_MS);
  if (!usable(answer)) return html`<${Unanswered} answer=${answer} />`;
  const { rows, total } = answer.value;
  const all = html`<a class="button" href=${link("events")}>All events${icon("next")}</a>`;
  return html`
    <section class="alarms">
      ${total ? alarmRows(rows, plant) : html`<${Notice}>No alarms.<//>`}
      <${Pager} values=${values} total=${total} />
    </section>
    <${Card} title="Latest events" aside=${all}>${eventRows(events)}<//>
  `;
}
