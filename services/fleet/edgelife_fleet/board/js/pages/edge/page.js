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
  const newest = useLives(place, 0);
  const older = useLives(values.lives ? place : {}, values.lives);
  const curve = useEdgeHistory(machine, "curve", shownId);
  const loads = useEdgeHistory(machine, "loads", shownId);
  if (!pieces.usable(live)) return html`<${pieces.Unanswered} answer=${live} />`;

  // History trails the live figures, so it may not know of the latest change yet.
  const [latest, previous] = newest.value?.rows ?? [];
  const before = latest?.id === edge?.id ? previous : undefined;
  const life = curve.value?.life;
  const alarms = (whole.value?.alarms ?? []).filter(({ tool }) => [place.tool, ""].includes(tool));
  const measurable = (inUse ? [edge, before] : [life]).filter(Boolean);
  const sisters = sistersOf(place.tool, whole.value);
  const station = sisters.length > 0 && html`
    <${pieces.Card} title=${edge ? "Others in this station" : "Tools in this station"}>
      ${pieces.toolChips(whole.value, sisters)}
    <//>
  `;
  if (!shownId && station) return [html`<${Title} place=${place} inUse />`, station];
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
      <${Lives}
        ...${shared}
        lives=${values.lives ? older : newest}
        before=${before}
        values=${values}
      />
      <${Inspections} ...${shared} curve=${curve} />
    </div>
    ${station}
  `;
}

function useLives({ machine, tool }, offset) {
  const asked = { tool, offset, limit: LIVES_SHOWN };
  return useAnswer(machine && `machines/${machine}/lives`, asked, HISTORY_MS);
}

/** After a change, the answer about the old edge must not stand in for the new one's. */
function useEdgeHistory(machine, what, id) {
  const { value, error } = useAnswer(id && `machines/${machine}/${what}`, { edge: id }, HISTORY_MS);
  const missing = !id || error?.status === 404;
  const own = !missing && (value?.life?.id ?? value?.edge) === id;
  return { value: own ? value : undefined, error, missing };
}

function sistersOf(tool, machine) {
  const isOwn = ([station, tools]) => station === tool || tools.includes(tool);
  const [, tools = []] = Object.entries(machine?.stations ?? {}).find(isOwn) ?? [];
  return tools.filter((each) => each !== tool);
}

function Title({ place, inUse, facts, children }) {
  const back = inUse ? link("", { machine: place.machine }) : link("edge", place);
  return html`
    <header class="edge-heading">
      <a class="button back" href=${back} onClick=${goBack} aria-label="Back">${icon("back")}</a>
      <div class="title"><h1>${pieces.toolName(place)}</h1><p>${facts}</p></div>
      ${children}
    </header>
  `;
}

function Heading({ place, edge, inUse, plant, measurable }) {
  const state = html`
    ${pieces.badge(edge?.condition ?? "unknown")}
    ${edge && pieces.freshnessTag(edge)}
    ${edge?.parked && pieces.tag("Parked")}
    <span>${edge?.tool_type}</span>
  `;
  return html`
    <${Title} place=${place} inUse=${inUse} facts=${inUse ? state : pieces.tag("Past edge")}>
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
    <//>
  `;
}
