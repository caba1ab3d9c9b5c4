// What an operator can tell the chain.

import { command, newCommandId, session } from "./api.js";
import { now } from "./clock.js";
import { ask, choice, field, toast } from "./dialog.js";
import { html } from "./dom.js";
import { REASONS, sentence } from "./words.js";

const MOST_FLUTES = 64;
const DOUBLE_TAP_MS = 700;
const MINUTES_AGO = { min: 0, max: 1440, step: 1, type: "number", inputmode: "numeric", value: 0 };

export function newEdge({ machine, tool }, plant) {
  askAndSend(plant, machine, "new-edge", {
    title: "New edge",
    subject: `${machine}, ${tool}`,
    fields: [
      choice("Why did the old edge come out?", "reason", Object.entries(REASONS)),
      field("Changed how many minutes ago?", { name: "minutes", ...MINUTES_AGO }),
    ],
    action: "Start new edge",
    order: (form) => ({ tool, reason: form.get("reason"), at: backdated(form) }),
    done: `${tool} has a new edge.`,
  });
}

export function undo({ machine, tool }, plant) {
  askAndSend(plant, machine, "undo", {
    title: "Undo the last change",
    subject: `${machine}, ${tool}: the edge before it gets its life back, with all cutting since.`,
    action: "Undo the change",
    order: () => ({ tool }),
    done: `The last change of ${tool} is undone.`,
  });
}

export function inspect({ machine, tool }, plant) {
  const flute = (number) =>
    field(`Flute ${number}`, { name: "flute", inputmode: "decimal", required: number === 1 });
  function addFlute({ target }) {
    const number = target.parentNode.children.length;
    target.before(flute(number));
    target.previousSibling.lastChild.focus();
    target.hidden = number === MOST_FLUTES;
  }
  const more = html("button", { type: "button", onclick: addFlute }, "Add flute");
  askAndSend(plant, machine, "inspection", {
    title: "Inspection",
    subject: `${machine}, ${tool}: flank wear`,
    fields: [
      html("div.flutes", flute(1), more),
      choice(
        "Measured in",
        "unit",
        [
          ["1", "µm"],
          ["1000", "mm"],
        ],
        "1",
      ),
      choice(
        "Which edge?",
        "edge",
        [
          ["current", "In use"],
          ["removed", "Taken out"],
        ],
        "current",
      ),
      field("Measured how many minutes ago?", { name: "minutes", ...MINUTES_AGO }),
    ],
    action: "Save inspection",
    order: (form) => ({
      tool,
      flutes_um: form
        .getAll("flute")
        .filter(Boolean)
        .map((text) => wear(text) * form.get("unit")),
      removed: form.get("edge") === "removed",
      at: backdated(form),
    }),
    done: "Inspection saved.",
  });
}

export function shelve(alarm, plant) {
  const spans = [
    ["900", "15 min"],
    ["3600", "1 hour"],
    ["28800", "8 hours"],
  ];
  askAndSend(plant, alarm.machine, "shelve", {
    title: "Shelve the alarm",
    subject: alarm.message,
    fields: [choice("Ask again in", "seconds", spans, "3600")],
    action: "Shelve",
    order: (form) => ({ alarm: alarm.id, for_s: Number(form.get("seconds")) }),
    done: "Alarm shelved.",
  });
}

let tappedMs = -Infinity;

/** One tap, once the board knows who is tapping. */
export function acknowledge(alarm, plant) {
  // The second of a double tap could land on the next alarm, which moves up into the same place.
  if (performance.now() - tappedMs < DOUBLE_TAP_MS) return;
  tappedMs = performance.now();
  const done = "Alarm acknowledged.";
  const order = () => ({ alarm: alarm.id });
  if (session.name || plant.caller) {
    send(alarm.machine, "acknowledge", order(), done).catch(({ message }) =>
      toast(`${sentence(message)}.`),
    );
  } else {
    const dialog = { title: "Acknowledge", subject: alarm.message, action: "Acknowledge" };
    askAndSend(plant, alarm.machine, "acknowledge", { ...dialog, order, done });
  }
}

export const nameField = (plant) =>
  field("Your name", { name: "by", value: session.name, required: !plant.caller, maxlength: 100 });

function askAndSend(plant, machine, verb, { fields = [], order, done, ...dialog }) {
  // Tried again after no answer, a command keeps its id and so counts once.
  let id = newCommandId();
  async function submit(form) {
    session.name = form.get("by").trim();
    try {
      await send(machine, verb, { id, ...order(form) }, done);
    } catch (error) {
      if (error.status === 409) id = newCommandId();
      throw new Error(error.message.replace(/^flutes_um\.(\d+)/, (_, n) => `flute ${+n + 1}`));
    }
  }
  ask({ ...dialog, fields: [fields, nameField(plant)], submit });
}

async function send(machine, verb, order, done) {
  const receipt = await command(machine, verb, { by: session.name || null, ...order });
  const pending = "Saved, but the chain has not answered yet. There is no need to enter it again.";
  toast(receipt.state === "done" ? done : pending);
  dispatchEvent(new Event("changed"));
}

function backdated(form) {
  const minutes = Number(form.get("minutes"));
  return minutes ? new Date(now() - 60_000 * minutes).toISOString() : null;
}

function wear(text) {
  if (!/^\s*\d*[.,]?\d+\s*$/.test(text)) throw new Error(`“${text}” is not a number.`);
  return Number(text.replace(",", "."));
}
