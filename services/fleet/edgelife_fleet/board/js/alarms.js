// An alarm, with what has been done about it and what can be.

import { clockTime } from "./clock.js";
import { acknowledge, shelve } from "./commands.js";
import { html } from "./dom.js";
import { icon } from "./icons.js";
import { link } from "./pieces.js";
import { CONDITIONS } from "./words.js";

const KINDS = {
  ...CONDITIONS,
  edge_changed: "Edge changed?",
  sensor_fault: "Sensor fault",
  machine_silent: "Machine silent",
};

export function alarmRow(alarm, plant) {
  const { machine, tool } = alarm;
  const href = tool ? link("edge", { machine, tool }) : link("machines", { search: machine });
  const facts = [KINDS[alarm.kind], `raised ${clockTime(alarm.raised)}`, fate(alarm)];
  const asking = ["unacknowledged", "returned"].includes(alarm.state) && plant.role === "operator";
  return html(
    `div.alarm.${alarm.condition}.${alarm.state}`,
    icon(alarm.condition),
    html(
      "a",
      { href },
      html("strong", alarm.message),
      html("small", facts.filter(Boolean).join(" · ")),
    ),
    asking &&
      html(
        "div.buttons",
        html("button.quiet", { onclick: () => shelve(alarm, plant) }, "Shelve"),
        html(
          "button.primary",
          { onclick: () => acknowledge(alarm, plant) },
          icon("acknowledge"),
          "Acknowledge",
        ),
      ),
  );
}

function fate({ state, by, handled, shelved_until }) {
  if (state === "acknowledged") return `acknowledged by ${by} at ${clockTime(handled)}`;
  if (state === "shelved") return `shelved by ${by} until ${clockTime(shelved_until)}`;
  return state === "returned" && "back to normal";
}
