// The address names the page and all its filters, so going back and bookmarks lose nothing.

import { query } from "./api.js";
import { useLayoutEffect, useState } from "./preact.js";

history.scrollRestoration = "manual";

// Each entry of the browser's history is numbered by its depth, and keeps its scroll position.
const places = [];
let depth = -1;
arrive();

function arrive() {
  places[depth] = scrollY;
  if (!history.state) {
    history.replaceState({ depth: depth + 1 }, "");
    places.length = depth + 1;
  }
  depth = history.state.depth;
}

export function currentRoute() {
  const [page, search] = location.hash.slice(2).split("?");
  const values = Object.fromEntries(new URLSearchParams(search));
  // A tablet that keeps to one machine does so on every page. An edge's address names a machine
  // in any case, so there `only` says it.
  const scope = page !== "edge" || values.only ? values.machine : undefined;
  return { page, values, scope, depth };
}

export function useRoute() {
  const [route, setRoute] = useState(currentRoute);
  useLayoutEffect(() => {
    addEventListener("filtered", () => setRoute(currentRoute()));
    addEventListener("hashchange", () => {
      arrive();
      setRoute(currentRoute());
    });
  }, []);
  useLayoutEffect(() => scrollTo(0, places[route.depth] ?? 0), [route.depth]);
  return route;
}

/** It keeps to the machine that the board is keeping to, unless `values` say otherwise. */
export function link(page, values = {}) {
  const { scope } = currentRoute();
  const kept = page === "edge" ? { ...values, only: scope && 1 } : { machine: scope, ...values };
  return `#/${page}?${query(kept)}`.replace(/\?$/, "");
}

/** Changes the present page's filters, from its first row, without filling the history. */
export function filter(changes) {
  const { page, values } = currentRoute();
  history.replaceState(history.state, "", link(page, { ...values, offset: 0, ...changes }));
  dispatchEvent(new Event("filtered"));
}

/** For a link that leads back: it goes where the person came from, if that was on the board. */
export function goBack(event) {
  if (!depth) return;
  event.preventDefault();
  history.back();
}
