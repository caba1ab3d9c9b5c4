// Sends what an operator asks for, under their name, so that it counts once.

import { askAgain } from "../answers.js";
import { newCommandId, post, session } from "../api.js";
import { html } from "../preact.js";
import { sentence } from "../words.js";
import { Field, ask, toast } from "./dialog.js";

const PENDING = "Saved, but the chain has not answered yet. There is no need to enter it again.";

export const commandPath = (machine, verb) => `machines/${machine}/${verb}`;

export const nameField = (plant) => html`
  <${Field}
    label="Your name"
    name="by"
    value=${session.name}
    required=${!plant.caller}
    maxlength="100"
  />
`;

export const minutesField = (label) => html`
  <${Field}
    label=${label}
    name="minutes"
    value="0"
    type="number"
    inputmode="numeric"
    min="0"
    max="1440"
  />
`;

export const agoS = (form) => 60 * form.get("minutes") || null;

/** `order(formData)` gives the command's fields. `path` may be a function of the form too. */
export function askAndSend(plant, path, { fields, order, done, ...dialog }) {
  // Tried again after no answer, a command keeps its id and so counts once.
  let id = newCommandId();
  async function submit(form) {
    session.name = form.get("by").trim();
    try {
      await send(typeof path === "function" ? path(form) : path, { id, ...order(form) }, done);
    } catch (error) {
      if (error.status === 409) id = newCommandId();
      throw error;
    }
  }
  ask({ ...dialog, fields: [fields, nameField(plant)], submit });
}

export async function send(path, order, done) {
  announce(await post(path, { by: session.name || null, ...order }), done);
}

export function announce(receipt, done) {
  toast(receipt.state !== "done" ? PENDING : receipt.note ? `${sentence(receipt.note)}.` : done);
  askAgain();
}
