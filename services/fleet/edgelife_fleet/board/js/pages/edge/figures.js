// An edge in a few large figures.

import { clockTime } from "../../clock.js";
import { giveReason, undo } from "../../forms/changes.js";
import { icon } from "../../icons.js";
import { Notice, changeTime, figure, lifeBar, operates, unanswered } from "../../pieces.js";
import { html } from "../../preact.js";
import * as words from "../../words.js";

const { atLeast, bracketed, duration, microns } = words;

const TOLD_BY = {
  control: "The control reported a new edge",
  signals: "A new edge was inferred from the signals",
};

const partsMade = (parts) => (parts ? words.plural(Math.round(parts), "part") : "");

export function Figures({ edge, reading }) {
  if (!edge) return html`<${Notice}>This tool has not cut yet.<//>`;
  const { estimate } = edge;
  const left = words.whatIsLeft(estimate);
  const cutting = estimate.parts && estimate.rul_s && words.timeLeft(estimate.rul_s);
  const [low, likely, high] = ["low", "likely", "high"].map((end) => changeTime(edge, end));
  const method = words.METHODS[estimate.method].toLowerCase();
  return html`
    <section class="card figures ${edge.condition} ${edge.freshness}">
      <div class="figure lead">
        <span>${edge.condition === "breakage" ? "Left, unless it is broken" : "Left"}</span>
        <strong>${left?.amount ?? "Unknown"} <small>${bracketed(left?.range)}</small></strong>
        ${lifeBar(estimate)}
        <small>${cutting && `${cutting.amount} of cutting${bracketed(cutting.range)}`}</small>
      </div>
      ${figure("Change at", likely, words.between(low, high))}
      ${wear(edge, reading)}
      ${figure(
        "Cut so far",
        atLeast(edge.known_age, duration(estimate.age_s)),
        `${partsMade(edge.parts_made)} since ${clockTime(edge.started)}`,
      )}
      <p class="basis">
        <span>Method: ${method}${bracketed(estimate.model)}</span>
        ${edge.job && html`<span>Job: ${edge.job}</span>`}
        ${estimate.notes.map((note) => html`
          <span class="note">${icon("check")}${words.sentence(note)}</span>
        `)}
      </p>
    </section>
  `;
}

/** Until the edge has cut again, its reading is the better figure. */
function wear({ estimate, limit_um }, reading) {
  const measured = reading && (estimate.wear_um == null || estimate.age_s - reading.age_s < 1);
  const shown = measured ? Math.max(...reading.flutes_um) : estimate.wear_um;
  const limit = limit_um && `limit ${microns(limit_um)}`;
  return figure(measured ? "Measured" : "Flank wear", shown == null ? null : microns(shown), limit);
}

/** A change that no person declared is shown as such, until someone says why it was made. */
export function UnaskedChange({ place, edge, before, plant }) {
  if (!TOLD_BY[edge?.origin] || (before && before.reason !== "not_given")) return null;
  if (!before && edge.origin === "control") return null;
  return html`
    <div class="alarm told">
      <a>
        ${icon("new_edge")}
        <strong>${TOLD_BY[edge.origin]} at ${clockTime(edge.started)}.</strong>
        <small>No one has said why the old one came out.</small>
      </a>
      ${operates(plant) && html`
        <div class="buttons">
          <button class="quiet" onClick=${() => undo(edge, before, plant)}>Not changed</button>
          ${before && html`
            <button onClick=${() => giveReason(place.machine, before, plant)}>Give reason</button>
          `}
        </div>
      `}
    </div>
  `;
}

export function PastFigures({ place, curve, plant }) {
  const life = curve.value?.life;
  if (life?.undone) return html`<${Notice}>This edge never went in: its change was undone.<//>`;
  if (!life?.ended) return html`<${Notice}>${unanswered(curve)}<//>`;
  const parts = life.parts && `, ${partsMade(life.parts)}`;
  const amend = html`
    <button class="inline" onClick=${() => giveReason(place.machine, life, plant)}>
      ${life.reason === "not_given" ? "Give reason" : "Change reason"}
    </button>
  `;
  return html`
    <section class="card figures">
      ${figure("Life", atLeast(life.known_age, duration(life.life_s)), `of cutting${parts || ""}`)}
      ${figure("Came out", words.reason(life.reason), operates(plant) && amend)}
      ${figure("From", clockTime(life.started), life.origin === "signals" && "inferred")}
      ${figure("To", clockTime(life.ended))}
    </section>
  `;
}
