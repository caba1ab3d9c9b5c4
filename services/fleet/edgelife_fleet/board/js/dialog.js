// Forms in a modal dialog, and the brief note that follows them.

import { html, show } from "./dom.js";
import { sentence } from "./words.js";

let toastTimer;

export function toast(text) {
  const place = document.getElementById("toast");
  show(place, html("p", text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => show(place), 6000);
}

/** The dialog closes once `submit(formData)` succeeds; until then it shows why it failed. */
export function ask({ title, subject, fields = [], action, submit }) {
  const problem = html("p.problem", { role: "alert" });
  const confirm = html("button.primary", action);
  const cancel = html("button", { type: "button", onclick: () => dialog.close() }, "Cancel");

  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    problem.textContent = "";
    try {
      await submit(new FormData(event.target));
      dialog.close();
    } catch (error) {
      problem.textContent = sentence(error.message);
    }
    confirm.disabled = false;
  }

  const heading = html("header", html("h2", title), html("p", subject));
  const form = html(
    "form",
    { onsubmit },
    heading,
    fields,
    problem,
    html("footer", cancel, confirm),
  );
  const dialog = html("dialog", { "aria-label": title }, form);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

/** Big radio buttons for `[value, label]` pairs. Without `chosen`, one has to be picked. */
export function choice(legend, name, options, chosen) {
  const option = ([value, label]) =>
    html(
      "label",
      html("input", { type: "radio", name, value, required: true, checked: value === chosen }),
      html("span", label),
    );
  return html("fieldset", html("legend", legend), html("div.choices", options.map(option)));
}

export const field = (label, attributes) =>
  html("label.field", html("span", label), html("input", { autocomplete: "off", ...attributes }));
