// An alarm, with what has been done about it and what can be.

import { clockTime } from "./clock.js";
import { acknowledge, markFalse, shelve, unshelve } from "./forms/alarms.js";
import { icon } from "./icons.js";
import { operates } from "./pieces.js";
import { html } from "./preact.js";
import { link } from "./route.js";
import { eventKind } from "./words.js";

/** An alarm can be called false only on its edge's page, `beside` the evidence. */
export const alarmRows = (alarms, plant, beside = false) =>
  alarms.map((alarm) => html`
    <${AlarmRow} key="${alarm.machine} ${alarm.id}" ...${{ alarm, plant, beside }} />
  `);

function AlarmRow({ alarm, plant, beside }) {
  const { machine, tool, state } = alarm;
  const href = tool ? link("edge", { machine, tool }) : link("machines", { search: machine });
  const facts = [eventKind(alarm.kind), `raised ${clockTime(alarm.raised)}`, fate(alarm)];
  const waiting = ["unacknowledged", "returned"].includes(state);
  const button = (style, run, ...label) => html`
    <button class=${style} onClick=${() => run(alarm, plant)}>${label}</button>
  `;
  return html`
    <div class="alarm ${alarm.condition} ${state}">
      <a href=${beside && tool ? null : href}>
        ${icon(alarm.condition)}
        <strong>${alarm.message}</strong>
        <small>${facts.filter(Boolean).join(" · ")}</small>
      </a>
      ${operates(plant) && html`
        <div class="buttons">
          ${beside && tool && button("quiet", markFalse, "False alarm")}
          ${state === "shelved" && button("plain", unshelve, "Unshelve")}
          ${waiting && button("quiet", shelve, "Shelve")}
          ${waiting && button("primary", acknowledge, icon("acknowledge"), "Acknowledge")}
        </div>
      `}
    </div>
  `;
}

function fate({ state, by, handled, shelved_until }) {
  if (state === "acknowledged") return `acknowledged by ${by} at ${clockTime(handled)}`;
  if (state === "shelved") return `shelved by ${by} until ${clockTime(shelved_until)}`;
  return state === "returned" && "back to normal";
}
