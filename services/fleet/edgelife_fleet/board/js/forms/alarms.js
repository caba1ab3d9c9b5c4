// What can be done about an alarm.

import { holdStill } from "../answers.js";
import { session } from "../api.js";
import { html } from "../preact.js";
import { Choice, SLOW_MS, STILL_SAVING, explain, toast } from "./dialog.js";
import { askAndSend, commandPath, send } from "./sending.js";

const DOUBLE_TAP_MS = 700;
const SPANS = [
  ["900", "15 min"],
  ["3600", "1 hour"],
  ["28800", "8 hours"],
];

export const acknowledge = (alarm, plant) =>
  oneTap(alarm, plant, "acknowledge", "Acknowledge", "Alarm acknowledged.");

export const unshelve = (alarm, plant) =>
  oneTap(alarm, plant, "unshelve", "Unshelve", "The alarm is back.");

export function shelve(alarm, plant) {
  askAndSend(plant, commandPath(alarm.machine, "shelve"), {
    title: "Shelve the alarm",
    subject: alarm.message,
    fields: html`<${Choice} legend="Ask again in" name="seconds" options=${SPANS} chosen="3600" />`,
    action: "Shelve",
    order: (form) => ({ alarm: alarm.id, for_s: Number(form.get("seconds")) }),
    done: "Alarm shelved.",
  });
}

export function markFalse(alarm, plant) {
  askAndSend(plant, commandPath(alarm.machine, "false-alarm"), {
    title: "Mark the alarm false",
    subject: alarm.message,
    fields: html`<p>Look at the edge first. The alarm ends, and is recorded as false.</p>`,
    action: "It was false",
    order: () => ({ alarm: alarm.id }),
    done: "Alarm marked false.",
  });
}

const underWay = new Set();

/** It needs a form only until the board knows who is tapping. */
async function oneTap(alarm, plant, verb, action, done) {
  const path = commandPath(alarm.machine, verb);
  const order = () => ({ alarm: alarm.id });
  if (!session.name && !plant.caller) {
    return askAndSend(plant, path, { title: action, subject: alarm.message, action, order, done });
  }
  // The row stays for a moment, or the second of a double tap would land on the next alarm.
  holdStill(DOUBLE_TAP_MS);
  const tap = `${path} ${alarm.id}`;
  if (underWay.has(tap)) return;
  underWay.add(tap);
  const timer = setTimeout(() => toast(STILL_SAVING), SLOW_MS);
  await send(path, order(), done).catch((error) => toast(explain(error).join(" "), true));
  clearTimeout(timer);
  setTimeout(() => underWay.delete(tap), DOUBLE_TAP_MS);
}
