// What surrounds every page: the way around, who is signed in, and whether the data is live.

import { session } from "./api.js";
import { clockTime, now, secondsSince } from "./clock.js";
import { nameField } from "./commands.js";
import { ask, field } from "./dialog.js";
import { html } from "./dom.js";
import { icon } from "./icons.js";
import { link } from "./pieces.js";
import { count, duration, plural } from "./words.js";

const TABS = [
  ["", "Edges"],
  ["machines", "Machines"],
  ["alarms", "Alarms"],
  ["api", "API"],
];

/** `{label, warning, frozen}`; while frozen, nothing on the page is live. */
export function health(plant, cutOff) {
  if (cutOff) {
    const since = plant ? ` These figures are from ${clockTime(plant.now)}.` : "";
    return {
      label: "Offline",
      warning: `No connection to the board's server.${since}`,
      frozen: true,
    };
  }
  const { live, stale, waiting } = plant.machines;
  if (stale && !live) {
    const since = `${duration(secondsSince(plant.heard))}, since ${clockTime(plant.heard)}`;
    const warning = `The chain has stopped or is behind: no news for ${since}. These figures are old.`;
    return { label: "Stopped", warning };
  }
  if (stale) {
    return {
      label: "Partly live",
      warning: `No news from ${count(stale)} of ${plural(stale + live, "machine")}.`,
    };
  }
  if (live) return { label: "Live" };
  if (!waiting) return { label: "Replay" };
  return { label: "Waiting", warning: "Waiting for the first news from the chain." };
}

export const banner = ({ warning }) => warning && html("p", icon("stale"), warning);

export function topBar(plant, page, { label, warning } = {}) {
  const current = page === "edge" ? "" : page;
  const tab = ([name, text]) =>
    html("a", { href: link(name), "aria-current": name === current && "page" }, text);
  const brand = [html("img", { src: "logo.svg", alt: "" }), html("strong", "edgelife")];
  return [
    html("a.brand", { href: link("") }, brand, html("span", plant?.name)),
    plant && [
      html("nav", TABS.map(tab)),
      html(
        `p.health.${warning ? "warning" : "fine"}`,
        icon(warning ? "stale" : "live"),
        label,
        html("time", clockTime(now())),
      ),
      html(
        "button.person",
        { onclick: () => changePerson(plant), "aria-label": "Who is at the board" },
        icon("person"),
        html("span", session.name || plant.caller, plant.role === "viewer" && " (viewer)"),
      ),
    ],
  ];
}

function changePerson(plant) {
  function signOut({ target }) {
    session.token = session.name = "";
    target.closest("dialog").close();
    dispatchEvent(new Event("changed"));
  }
  ask({
    title: "Who is at the board?",
    subject: plant.caller
      ? `Signed in as ${plant.caller}, ${plant.role}.`
      : "Commands carry this name.",
    fields: [
      nameField(plant),
      plant.caller && html("button", { type: "button", onclick: signOut }, "Sign out"),
    ],
    action: "Save",
    submit(form) {
      session.name = form.get("by").trim();
      dispatchEvent(new Event("changed"));
    },
  });
}

export function signInForm() {
  function onsubmit(event) {
    event.preventDefault();
    session.token = new FormData(event.target).get("token").trim();
    dispatchEvent(new Event("changed"));
  }
  return html(
    "form.card.sign-in",
    { onsubmit },
    html("h1", "Sign in"),
    field("Access token", { name: "token", type: "password", required: true, pattern: "[ -~]+" }),
    html("p.problem", { role: "alert" }, session.token && "This token is not known."),
    html("button.primary", "Sign in"),
  );
}
