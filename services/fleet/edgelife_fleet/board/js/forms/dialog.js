// Forms in a modal dialog, and the brief note that follows them.

import { html, render, useLayoutEffect, useRef, useState } from "../preact.js";
import { sentence, spoken } from "../words.js";

export const SLOW_MS = 2000;
export const STILL_SAVING = "No answer yet. It has been sent, and may still be saved.";
const TOAST_MS = 6000;

let toastTimer;

/** Bad news stays until it is tapped away, or other news replaces it. */
export function toast(text, bad = false) {
  const show = (content) => render(content, document.getElementById("toast"));
  show(html`<p class=${bad && "bad"} onClick=${() => show(null)}>${text}</p>`);
  clearTimeout(toastTimer);
  if (!bad) toastTimer = setTimeout(() => show(null), TOAST_MS);
}

const place = () => document.getElementById("dialog");
export const closeDialog = () => render(null, place());
addEventListener("hashchange", closeDialog);

/**
 * Opens a form, which closes once `submit(formData)` succeeds, and until then shows why it
 * failed. `labels(formData)` gives the form's own names for fields that the API may blame.
 */
export function ask(form) {
  closeDialog();
  render(html`<${Dialog} ...${form} />`, place());
}

function Dialog({ title, subject, fields, action, submit, labels }) {
  const dialog = useRef();
  const [{ saving, slow, problems = [] }, setState] = useState({});
  useLayoutEffect(() => dialog.current.showModal(), []);

  async function onSubmit(event) {
    event.preventDefault();
    if (saving) return;
    const form = new FormData(event.target);
    const isOpen = () => dialog.current?.open;
    const timer = setTimeout(() => setState({ saving: true, slow: true }), SLOW_MS);
    setState({ saving: true });
    try {
      await submit(form);
      if (isOpen()) closeDialog();
    } catch (error) {
      const problems = explain(error, labels?.(form));
      if (isOpen()) setState({ problems });
      else toast(`${title}: ${problems.join(" ")}`, true);
    }
    clearTimeout(timer);
  }

  // What has been sent cannot be called back, so from then on nothing offers to cancel it.
  const locked = saving && !slow;
  return html`
    <dialog ref=${dialog} aria-label=${title} onCancel=${(key) => locked && key.preventDefault()}>
      <form onSubmit=${onSubmit}>
        <header><h2>${title}</h2><p>${subject}</p></header>
        <fieldset class="fields" disabled=${saving}>${fields}</fieldset>
        <footer>
          <div class="problem" role="alert">${problems.map((text) => html`<p>${text}</p>`)}</div>
          ${slow && html`<p class="slow">${STILL_SAVING}</p>`}
          <button type="button" disabled=${locked} onClick=${closeDialog}>
            ${saving ? "Hide" : "Cancel"}
          </button>
          <button class="primary" disabled=${saving}>${saving ? "Saving…" : action}</button>
        </footer>
      </form>
    </dialog>
  `;
}

export function explain({ message, mistakes = [] }, labels = {}) {
  const named = mistakes.map(({ field, cause }) => `${labels[field] ?? spoken(field)}: ${cause}`);
  return (named.length ? named : [message]).map((text) => sentence(text).replace(/[^.?]$/, "$&."));
}

/** Big radio buttons for `[value, label]` pairs. Without `chosen`, one has to be picked. */
export const Choice = ({ legend, name, options, chosen }) => html`
  <fieldset>
    <legend>${legend}</legend>
    <div class="choices">
      ${options.map(([value, label]) => html`
        <label>
          <input
            type="radio"
            name=${name}
            value=${value}
            defaultChecked=${value === chosen}
            required
          />
          <span>${label}</span>
        </label>
      `)}
    </div>
  </fieldset>
`;

export const Field = ({ label, value, ...attributes }) => html`
  <label class="field">
    <span>${label}</span>
    <input autocomplete="off" defaultValue=${value ?? ""} ...${attributes} />
  </label>
`;

export const Select = ({ label, name, options, chosen }) => html`
  <label class="field">
    <span>${label}</span>
    <select name=${name} required>
      ${options.map((each) => html`
        <option value=${each} defaultSelected=${each === chosen}>${each}</option>
      `)}
    </select>
  </label>
`;

/** What was typed, with a comma or a point; null for nothing. */
export function typedNumber(text, label) {
  if (!text.trim()) return null;
  if (!/^\s*\d*[.,]?\d+\s*$/.test(text)) throw new Error(`${label}: “${text}” is not a number`);
  if (/^\s*[1-9]\d{0,2},\d{3}\s*$/.test(text)) {
    throw new Error(`${label}: the comma in “${text}” is ambiguous; use a point, or leave it out`);
  }
  return Number(text.replace(",", "."));
}
