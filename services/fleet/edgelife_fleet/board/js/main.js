// Shows the page that the address names.

import { useAnswer } from "./answers.js";
import { setClock } from "./clock.js";
import { Banner, TopBar, health } from "./frame.js";
import { SignIn } from "./forms/person.js";
import { AlarmsPage } from "./pages/alarms.js";
import { EdgePage } from "./pages/edge/page.js";
import { EdgesPage } from "./pages/edges.js";
import { EventsPage } from "./pages/events.js";
import { MachinesPage } from "./pages/machines.js";
import { ModelsPage } from "./pages/models.js";
import { MoneyPage } from "./pages/money.js";
import { ReferencePage } from "./pages/reference.js";
import { ShiftPage } from "./pages/shift.js";
import { ToolsPage } from "./pages/tools.js";
import { Notice, Unanswered } from "./pieces.js";
import { html, render, useErrorBoundary, useRef } from "./preact.js";
import { link, useRoute } from "./route.js";

const PAGES = new Map([
  ["edge", EdgePage],
  ["shift", ShiftPage],
  ["events", EventsPage],
  ["alarms", AlarmsPage],
  ["machines", MachinesPage],
  ["tools", ToolsPage],
  ["money", MoneyPage],
  ["models", ModelsPage],
  ["api", ReferencePage],
]);

function Board() {
  const route = useRoute();
  const answer = useAnswer("plant");
  const { value: plant, error } = answer;
  // Once asked for, a token is asked for until the server lets someone in, even through an outage.
  const locked = useRef(false);
  locked.current = error ? locked.current || error.status === 401 : false;
  if (locked.current) return html`<${TopBar} /><main><${SignIn} /></main>`;
  if (plant) setClock(plant);
  const state = health(answer);
  // Another page, machine or edge starts afresh, and never shows the last one's figures.
  const { machine, tool, edge } = route.values;
  const subject = JSON.stringify([route.page, machine, route.page === "edge" && [tool, edge]]);
  return html`
    <${TopBar} plant=${plant} route=${route} state=${state} />
    <${Banner} state=${state} />
    <main class=${state.frozen && "frozen"}>
      ${plant
        ? html`<${Page} key=${subject} route=${route} plant=${plant} />`
        : html`<${Unanswered} answer=${answer} />`}
    </main>
    <footer><a href=${link("api")}>API</a></footer>
  `;
}

function Page({ route, plant }) {
  // The last figures must not stay up, looking live, as they would after an upgrade of the API.
  const [fault] = useErrorBoundary((error) => reportError(error));
  if (fault) return html`<${Notice}>This page could not be drawn. Reload it.<//>`;
  return html`<${PAGES.get(route.page) ?? EdgesPage} values=${route.values} plant=${plant} />`;
}

render(html`<${Board} />`, document.getElementById("board"));
