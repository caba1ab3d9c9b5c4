// Keeps the page that the address names up to date.

import { read } from "./api.js";
import { setClock } from "./clock.js";
import { html, show } from "./dom.js";
import { banner, health, signInForm, topBar } from "./frame.js";
import * as alarms from "./pages/alarms.js";
import * as edge from "./pages/edge.js";
import * as edges from "./pages/edges.js";
import * as machines from "./pages/machines.js";
import * as api from "./pages/reference.js";
import { empty } from "./pieces.js";
import { sentence } from "./words.js";

const REFRESH_MS = 1500;
const LONGEST_HOLD_MS = 2000;
const PAGES = new Map(Object.entries({ "": edges, edge, machines, alarms, api }));

let latest = {};
let turn = 0;
let timer;
let heldUntilMs = 0;

async function refresh() {
  clearTimeout(timer);
  const ownTurn = ++turn;
  const [path, search] = location.hash.slice(2).split("?");
  const name = PAGES.has(path) ? path : "";
  const values = Object.fromEntries(new URLSearchParams(search));
  const [plant, data] = await Promise.allSettled([read("plant"), PAGES.get(name).load(values)]);
  if (ownTurn !== turn) return;

  const error = plant.reason ?? data.reason;
  const cutOff = error && !(error.status >= 400 && error.status < 500);
  if (plant.value) setClock(plant.value);
  if (cutOff) latest = { ...latest, cutOff };
  else latest = { name, values, plant: plant.value, data: data.value, error };
  // Polling a sign-in form would wipe what is being typed into it.
  if (error?.status !== 401) timer = setTimeout(refresh, REFRESH_MS);
  paint();
}

/** Nothing moves while a finger is down, or the tap could land on another machine's button. */
function paint() {
  if (performance.now() < heldUntilMs) return void setTimeout(paint, 100);
  const { name, plant, cutOff } = latest;
  const state = plant || cutOff ? health(plant, cutOff) : {};
  document.body.classList.toggle("frozen", Boolean(state.frozen));
  show(document.getElementById("top"), topBar(plant, name, state));
  show(document.getElementById("banner"), banner(state));
  show(document.getElementById("page"), content(latest));
}

function content({ name, values, plant, data, error }) {
  if (error?.status === 401) return signInForm();
  if (error) return notice(error.message);
  try {
    return data && PAGES.get(name).render(data, values, plant);
  } catch (fault) {
    // The last figures must not stay up, looking live, as they would after an upgrade of the API.
    reportError(fault);
    return notice("this page could not be drawn; reload it");
  }
}

const notice = (text) => html("section.card", empty(`${sentence(text)}.`));

addEventListener("hashchange", () => {
  if (document.activeElement.type !== "search") scrollTo(0, 0);
  refresh();
});
addEventListener("changed", refresh);
addEventListener("recalled", paint);
document.addEventListener("visibilitychange", refresh);
addEventListener("pointerdown", () => (heldUntilMs = performance.now() + LONGEST_HOLD_MS));
addEventListener("click", () => (heldUntilMs = 0));
refresh();
