// The evidence behind an alarm: the last part's load beside its signature, and the trend.

import { Chart, axis, timeAxis } from "../../chart.js";
import { relearn } from "../../forms/changes.js";
import { Card, empty, operates } from "../../pieces.js";
import { html } from "../../preact.js";
import { plural } from "../../words.js";

const Z90 = 1.645;

export function Loads({ place, edge, inUse, plant, loads, alarmed }) {
  const learning = inUse && edge?.learning;
  if (!loads?.last && !learning) return null;
  const again = html`<button class="quiet" onClick=${() => relearn(place, plant)}>Relearn</button>`;
  return html`
    <${Card}
      title=${alarmed ? "Why this alarm?" : "Load against the signature"}
      aside=${inUse && operates(plant) && again}
    >
      ${learning
        ? empty("Its signature in this job is being learned from the next parts.")
        : html`
            <p class="lead-in">${summary(loads)}</p>
            <div class="pair">${lastPart(loads.last)}${trend(loads)}</div>
          `}
    <//>
  `;
}

function summary({ last: { rise, scatter, cuts, job }, worn_rise }) {
  const share = (value) => `${Math.round(100 * Math.abs(value))}%`;
  const against = `${share(rise)} ${rise < 0 ? "below" : "above"} a fresh edge's`;
  return `In the last part${job && ` of ${job}`} (${plural(cuts, "cut")}), the load was ${against}.
    Parts differ by about ${share(scatter)}, and a rise of ${share(worn_rise)} counts as worn out.`;
}

function lastPart({ length_s, load, signature, scatter }) {
  const along = (values, factor = 1) =>
    values.map((value, at) => [(length_s * (at + 0.5)) / values.length, factor * value]);
  const high = along(signature, 1 + Z90 * scatter);
  const all = [...load, ...high.map(([, value]) => value)];
  return html`
    <${Chart}
      title="Load in the last part"
      x=${timeAxis(length_s)}
      y=${axis(1.05 * Math.max(...all), "Load", { least: Math.min(0, ...all) })}
      areas=${[["band usual", [...high, ...along(signature, 1 - Z90 * scatter).reverse()]]]}
      lines=${[
        ["signature", along(signature)],
        ["curve", along(load)],
      ]}
      keys=${{ curve: "Last part", signature: "Fresh edge" }}
    />
  `;
}

function trend({ trend, worn_rise }) {
  const points = trend.map(({ age_s, rise }) => [age_s, rise]);
  const rises = trend.map(({ rise }) => rise);
  const least = Math.min(0, ...rises);
  return html`
    <${Chart}
      title="Load over parts"
      x=${timeAxis(Math.max(0, ...trend.map(({ age_s }) => age_s)))}
      y=${axis(1.15 * Math.max(worn_rise, ...rises), "% above fresh", { perUnit: 0.01, least })}
      marks=${[
        ["speck", points],
        ["dot", points.slice(-1)],
      ]}
      limit=${[worn_rise, "Worn out"]}
      keys=${{ speck: "One part" }}
    />
  `;
}
