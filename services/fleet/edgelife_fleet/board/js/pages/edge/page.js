// One tool: the edge that it has now, or with `edge` in the address, one that it had.

import { alarmRows } from "../../alarms.js";
import { HISTORY_MS, useAnswer } from "../../answers.js";
import { newEdge } from "../../forms/changes.js";
import { inspect } from "../../forms/readings.js";
import { icon } from "../../icons.js";
import * as pieces from "../../pieces.js";
import { html } from "../../preact.js";
import { goBack, link } from "../../route.js";
import { Curves } from "./curves.js";
import { Figures, PastFigures, UnaskedChange } from "./figures.js";
import { Loads } from "./loads.js";
import { Inspections, LIVES_SHOWN, Lives } from "./records.js";

export function EdgePage({ values, plant }) {
  const { machine } = values;
  const live = useAnswer("edges", { machine, tool: values.tool });
  const whole = useAnswer(`machines/${machine}`);
  const edge = live.value?.rows[0];
  const place = { machine, tool: edge?.tool ?? values.tool };
  const shownId = values.edge ?? edge?.id;
  const inUse = shownId === edge?.id;

  const history = (what, asked) => useAnswer(asked && `machines/${machine}/${what}`, asked, HISTORY_MS);
  const newest = history("lives", { tool: place.tool, limit: LIVES_SHOWN });
  const older = history("lives", values.lives && { tool: place.tool, limit: LIVES_SHOWN, offset: values.lives });
  const curve = ofEdge(history("curve", shownId && { edge: shownId }), shownId);
  const loads = ofEdge(history("loads", shownId && { edge: shownId }), shownId);
  if (!pieces.usable(live)) return html`<${pieces.Unanswered} answer=${live} />`;

  // History trails the live figures, so it may not know of the latest change yet.
  const [latest, previous] = newest.value?.rows ?? [];
  const before = latest?.id === edge?.id ? previous : undefined;
  const life = curve.value?.life;
  const alarms = (whole.value?.alarms ?? []).filter(({ tool }) => [place.tool, ""].includes(tool));
  const measurable = (inUse ? [edge, before] : [life]).filter(Boolean);
  const shared = { place, edge, inUse, plant };
  const alarmed = inUse && alarms.some(({ tool }) => tool);
  const why = html`<${Loads} ...${shared} loads=${loads.value} alarmed=${alarmed} />`;
  return html`
    <${Heading} ...${shared} measurable=${measurable} />
    ${inUse && html`<section class="alarms">${alarmRows(alarms, plant, true)}</section>`}
    ${inUse
      ? html`
          <${UnaskedChange} ...${shared} before=${before} />
          <${Figures} edge=${edge} reading=${curve.value?.inspections.at(-1)} />
        `
      : html`<${PastFigures} ...${shared} curve=${curve} />`}
    ${alarmed && why}
    <div class="pair">
      ${shownId && html`<${Curves} curve=${curve} edge=${inUse ? edge : null} />`}
    </div>
    ${!alarmed && why}
    <div class="pair">
      <${Lives} ...${shared} lives=${values.lives ? older : newest} before=${before} values=${values} />
      <${Inspections} ...${shared} curve=${curve} />
    </div>
  `;
}

/** After a change, the answer about the old edge must not stand in for the new one's. */
function ofEdge({ value, error }, id) {
  const missing = !id || error?.status === 404;
  const own = !missing && (value?.life?.id ?? value?.edge) === id;
  return { value: own ? value : undefined, error, missing };
}

function Heading({ place, edge, inUse, plant, measurable }) {
  const back = inUse ? link("", { machine: place.machine }) : link("edge", place);
  const state = html`
    ${pieces.badge(edge?.condition ?? "unknown")}
    ${edge && pieces.freshnessTag(edge)}
    ${edge?.parked && pieces.tag("Parked")}
    <span>${edge?.tool_type}</span>
  `;
  return html`
    <header class="edge-heading">
      <a class="button back" href=${back} onClick=${goBack} aria-label="Back">${icon("back")}</a>
      <div class="title">
        <h1>${pieces.toolName(place)}</h1>
        <p>${inUse ? state : pieces.tag("Past edge")}</p>
      </div>
      ${pieces.operates(plant) && html`
        <div class="buttons">
          ${(inUse || measurable.length > 0) && html`
            <button class="big" onClick=${() => inspect(place, measurable, plant)}>
              ${icon("inspection")}Inspection
            </button>
          `}
          ${inUse && html`
            <button class="big primary" onClick=${() => newEdge(place, edge, plant)}>
              ${icon("new_edge")}New edge
            </button>
          `}
        </div>
      `}
    </header>
  `;
}
