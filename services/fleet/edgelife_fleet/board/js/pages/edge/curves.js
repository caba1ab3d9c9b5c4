// Remaining life and wear against an edge's age.

import { Chart, axis, timeAxis } from "../../chart.js";
import { Card, empty, tag } from "../../pieces.js";
import { html } from "../../preact.js";
import { microns } from "../../words.js";

// No lives stand behind these methods' bounds, so they promise no percentage.
const RULES_OF_THUMB = ["count", "load"];

/** `edge` is given for the one in use. History trails it, so it adds its latest estimate. */
export function Curves({ curve, edge }) {
  if (!edge && (!curve.value || curve.value.life.undone)) return null;
  const {
    life,
    inspections = [],
    limit_um = edge.limit_um,
    estimates: issued = [],
  } = curve.value ?? {};
  const estimates = edge
    ? [...issued.filter(({ age_s }) => age_s < edge.estimate.age_s), edge.estimate]
    : issued;
  const ages = [...estimates, ...inspections].map(({ age_s }) => age_s);
  const x = timeAxis(Math.max(life?.life_s ?? 0, ...ages) + (edge?.estimate.rul_s?.high ?? 0));
  const known = { x, estimates, inspections, limit_um, inUse: Boolean(edge) };
  const away = curve.error && !curve.missing && tag("History is away");
  const wear = wearChart(known);
  return html`
    <${Card} title="Remaining life" aside=${away}>${lifeChart(known) ?? empty(noLife(edge))}<//>
    ${wear && html`<${Card} title="Flank wear" aside=${away}>${wear}<//>`}
  `;
}

function noLife(edge) {
  if (!edge) return "No estimates are kept for this edge.";
  return "No estimate yet. One needs a count, a model, or a wear limit and an inspection.";
}

function lifeChart({ x, estimates, inspections, inUse }) {
  const known = estimates.filter((each) => each.rul_s);
  if (!known.length) return null;
  const last = known.at(-1);
  const along = (bound) => known.map((each) => [each.age_s, each.rul_s[bound]]);
  const ahead = (bound) => [
    [last.age_s, last.rul_s[bound]],
    [last.age_s + last.rul_s[bound], 0],
  ];
  const between = (line) => [...line("high"), ...line("low").reverse()];
  return html`
    <${Chart}
      title="Remaining life"
      x=${x}
      y=${timeAxis(Math.max(...known.map((each) => each.rul_s.high)))}
      areas=${[["band", between(along)], inUse && ["band ahead", between(ahead)]]}
      lines=${[inUse && ["projection", ahead("likely")], ["curve", along("likely")]]}
      marks=${[
        ["diamond", inspections.map(({ age_s }) => [age_s, 0])],
        ["dot", along("likely").slice(-1)],
      ]}
      keys=${{
        curve: "Likely",
        band: RULES_OF_THUMB.includes(last.method) ? "Rough range" : "90% interval",
        diamond: inspections.length > 0 && "Inspection",
      }}
    />
  `;
}

function wearChart({ x, estimates, inspections, limit_um, inUse }) {
  const known = estimates.filter((each) => each.wear_um != null);
  const curve = known.map((each) => [each.age_s, each.wear_um]);
  const measured = inspections.flatMap((each) => each.flutes_um.map((um) => [each.age_s, um]));
  if (!curve.length && !measured.length) return null;
  const last = known.at(-1);
  const projected = inUse && last?.rul_s && last.wear_um < limit_um;
  const end = (bound) => [last.age_s + last.rul_s[bound], limit_um];
  return html`
    <${Chart}
      title="Flank wear"
      x=${x}
      y=${axis(1.08 * Math.max(limit_um, ...[...curve, ...measured].map(([, um]) => um)), "µm")}
      areas=${[projected && ["band ahead", [curve.at(-1), end("low"), end("high")]]]}
      lines=${[["curve", curve], projected && ["projection", [curve.at(-1), end("likely")]]]}
      marks=${[
        ["dot", curve.slice(-1)],
        ["diamond", measured],
      ]}
      limit=${limit_um && [limit_um, `Limit ${microns(limit_um)}`]}
      keys=${{
        curve: last && "Estimated",
        diamond: measured.length > 0 && "Inspection",
        band: projected && "End of life, 90%",
      }}
    />
  `;
}
