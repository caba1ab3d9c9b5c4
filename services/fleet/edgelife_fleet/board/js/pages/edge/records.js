// A tool's lives, and the inspections of the edge that is shown.

import { clockTime } from "../../clock.js";
import { Pager } from "../../filters.js";
import { undo } from "../../forms/changes.js";
import { correct, withdraw } from "../../forms/readings.js";
import { icon } from "../../icons.js";
import { Card, empty, operates, percent, unanswered } from "../../pieces.js";
import { html } from "../../preact.js";
import { link } from "../../route.js";
import { atLeast, duration, flutes, reason } from "../../words.js";

export const LIVES_SHOWN = 10;

export function Lives({ place, edge, plant, lives, before, values }) {
  const undoable = operates(plant) && edge && (before || (!lives.value && edge.known_age));
  const undoButton = html`
    <button class="quiet" onClick=${() => undo(edge, before, plant)}>
      ${icon("undo")}Undo last change
    </button>
  `;
  const { rows = [], total } = lives.value ?? {};
  const length = (life) => life.life_s ?? (life.id === edge?.id ? edge.estimate.age_s : 0);
  const longest = Math.max(1, ...rows.map(length));
  const row = (life) => html`
    <a
      key=${life.id}
      class="life-row ${life.ended ? "ended" : "in-use"}"
      href=${link("edge", { ...place, edge: life.ended && life.id, lives: values.lives })}
      aria-current=${life.id === (values.edge ?? edge?.id) ? "true" : null}
    >
      <span>${clockTime(life.started)}${life.origin === "signals" && ", inferred"}</span>
      <svg class="life-bar"><rect class="used" width=${percent(length(life) / longest)} /></svg>
      <strong>${atLeast(life.known_age, duration(length(life)))}</strong>
      <span>${life.ended ? reason(life.reason) : "In use"}</span>
    </a>
  `;
  return html`
    <${Card} title="Lives" aside=${undoable && undoButton}>
      ${rows.length ? rows.map(row) : empty(lives.value ? "None yet." : unanswered(lives))}
      <${Pager} values=${values} total=${total ?? 0} rows=${LIVES_SHOWN} name="lives" />
    <//>
  `;
}

export function Inspections({ place, plant, curve }) {
  const readings = curve.value?.inspections.toReversed() ?? [];
  const nothing =
    curve.value || curve.missing ? "This edge has not been measured." : unanswered(curve);
  const row = (reading) => html`
    <div key=${reading.id} class="inspection-row">
      <p>
        <strong>${flutes(reading.flutes_um)}</strong>
        <small>after ${duration(reading.age_s)} · ${reading.by}, ${clockTime(reading.time)}</small>
      </p>
      ${operates(plant) && html`
        <div class="buttons">
          <button class="quiet" onClick=${() => withdraw(place, reading, plant)}>Withdraw</button>
          <button onClick=${() => correct(place, reading, plant)}>Correct</button>
        </div>
      `}
    </div>
  `;
  return html`
    <${Card} title="Inspections">${readings.length ? readings.map(row) : empty(nothing)}<//>
  `;
}
