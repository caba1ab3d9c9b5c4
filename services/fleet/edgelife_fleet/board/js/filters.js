// Controls that narrow a page's rows. Each keeps its value in the address.

import { SELDOM_MS, useAnswer } from "./answers.js";
import { fieldTime } from "./clock.js";
import { icon } from "./icons.js";
import { html, useLayoutEffect, useRef } from "./preact.js";
import { filter } from "./route.js";
import { count } from "./words.js";

export const PAGE_ROWS = 50;

export const useMachineNames = () => useAnswer("machine-names", {}, SELDOM_MS).value ?? [];

export const Search = ({ values, hint, name = "search" }) => html`
  <input
    class="search"
    type="search"
    maxlength="100"
    placeholder=${hint}
    aria-label=${hint}
    value=${values[name] ?? ""}
    onInput=${({ target }) => filter({ [name]: target.value })}
  />
`;

/** Buttons side by side, for `[value, label]` pairs. */
export const Segments = ({ options, chosen, choose }) => html`
  <div class="segments">
    ${options.map(([value, label]) => html`
      <button aria-pressed=${value === chosen} onClick=${() => choose(value)}>${label}</button>
    `)}
  </div>
`;

export const Pick = ({ label, name, values, options, all }) => html`
  <label class="field">
    <span>${label}</span>
    <select
      value=${values[name] ?? ""}
      onChange=${({ target }) => filter({ [name]: target.value })}
    >
      <option value="">${all}</option>
      ${options.map(([value, text]) => html`<option value=${value}>${text}</option>`)}
    </select>
  </label>
`;

/** A time on the plant's clocks: the one that was typed, or else the one that is `implied`. */
export function Moment({ label, typed, implied, choose }) {
  const input = useRef();
  // It is set only when the address changes, or a refresh would throw away half a typed date.
  useLayoutEffect(() => {
    const shown = typed ?? (implied ? fieldTime(implied) : "");
    if (input.current.value !== shown) input.current.value = shown;
  }, [typed, implied]);
  const onChange = ({ target }) => target.value >= "2000" && choose(target.value);
  return html`
    <label class="field">
      <span>${label}</span>
      <input ref=${input} type="datetime-local" max="2100-01-01T00:00" onChange=${onChange} />
    </label>
  `;
}

export function Pager({ values, total, rows = PAGE_ROWS, name = "offset" }) {
  const first = Number(values[name] ?? 0);
  if (!first && total <= rows) return null;
  const last = Math.min(total, first + rows);
  const turnTo = (offset) => (event) => {
    const list = event.target.closest("section");
    filter({ [name]: offset });
    if (list.getBoundingClientRect().top < 0) list.scrollIntoView();
  };
  return html`
    <nav class="pager">
      <span>${count(Math.min(first + 1, last))} to ${count(last)} of ${count(total)}</span>
      <button disabled=${!first} onClick=${turnTo(Math.max(0, first - rows))} aria-label="Previous">
        ${icon("back")}
      </button>
      <button disabled=${last >= total} onClick=${turnTo(last)}>Next${icon("next")}</button>
    </nav>
  `;
}
