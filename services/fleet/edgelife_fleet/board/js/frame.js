// What surrounds every page: the way around, who is signed in, and whether the data is live.

import { session } from "./api.js";
import { clockTime, now, secondsSince } from "./clock.js";
import { changePerson } from "./forms/person.js";
import { icon } from "./icons.js";
import { html } from "./preact.js";
import { link } from "./route.js";
import { count, duration, plural } from "./words.js";

const TABS = [
  ["", "Edges"],
  ["shift", "Shift"],
  ["alarms", "Alarms"],
  ["machines", "Machines"],
  ["tools", "Tools"],
  ["money", "Money"],
  ["models", "Models"],
];
const TAB_OF = { edge: "", events: "shift" };

/** `{label, warning, frozen}`; while frozen, nothing on the page is live. */
export function health({ value: plant, error, late }) {
  if (error || late) {
    const cause = error ? "No connection to the board's server." : "The board's server is slow.";
    const since = plant ? ` These figures are from ${clockTime(plant.now)}.` : "";
    return { label: error ? "Offline" : "No answer", warning: cause + since, frozen: true };
  }
  if (!plant) return {};
  const { live, stale, waiting } = plant.machines;
  if (stale && !live) {
    const since = `${duration(secondsSince(plant.heard))}, since ${clockTime(plant.heard)}`;
    const cause = `The chain has stopped or is behind: no news for ${since}.`;
    return { label: "Stopped", warning: `${cause} These figures are old.` };
  }
  if (stale) {
    const warning = `No news from ${count(stale)} of ${plural(stale + live, "machine")}.`;
    return { label: "Partly live", warning };
  }
  if (live) return { label: "Live" };
  if (!waiting) return { label: "Replay" };
  return { label: "Waiting", warning: "Waiting for the first news from the chain." };
}

export const Banner = ({ state: { warning } }) => html`
  <div id="banner" role="alert">${warning && html`<p>${icon("stale")}${warning}</p>`}</div>
`;

export const TopBar = ({ plant, route, state }) => html`
  <header id="top">
    <a class="brand" href=${link("")}>
      <img src="logo.svg" alt="" /><strong>edgelife</strong><span>${plant?.name}</span>
    </a>
    ${plant && html`
      <${Tabs} page=${route.page} />
      <p class="health ${state.warning ? "warning" : "fine"}">
        ${icon(state.warning ? "stale" : "live")}${state.label}<time>${clockTime(now())}</time>
      </p>
      <button class="person" aria-label="Who is at the board" onClick=${() => changePerson(plant)}>
        ${icon("person")}
        <span>${session.name || plant.caller}${plant.role === "viewer" && " (viewer)"}</span>
      </button>
    `}
  </header>
  ${route?.scope && html`
    <p id="scope">
      <span>Only <strong>${route.scope}</strong></span>
      <a href=${link(route.page === "edge" ? "" : route.page, { machine: "" })}>
        Whole plant${icon("next")}
      </a>
    </p>
  `}
`;

const Tabs = ({ page }) => html`
  <nav>
    ${TABS.map(([name, text]) => html`
      <a href=${link(name)} aria-current=${name === (TAB_OF[page] ?? page) ? "page" : null}>
        ${icon(text.toLowerCase())}${text}
      </a>
    `)}
  </nav>
`;
