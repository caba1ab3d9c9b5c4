// Charts against an edge's age. Places are percentages, so CSS alone sizes them and text keeps
// its shape.

import { html, svg } from "./dom.js";
import { percent } from "./pieces.js";
import { microns, timeUnit } from "./words.js";

// No lives stand behind these methods' bounds, so they promise no percentage.
const RULES_OF_THUMB = ["count", "load"];

export function remainingLifeChart({ estimates, inspections }, inUse) {
  const known = estimates.filter((each) => each.rul_s);
  if (!known.length) return null;
  const last = known.at(-1);
  const x = ageAxis(estimates, inUse);
  const y = timeAxis(Math.max(...known.map((each) => each.rul_s.high)));
  const along = (bound) => known.map((each) => [each.age_s, each.rul_s[bound]]);
  const ahead = (bound) => [
    [last.age_s, last.rul_s[bound]],
    [last.age_s + last.rul_s[bound], 0],
  ];
  const lines = [
    ["polygon.band", [...along("high"), ...along("low").reverse()]],
    ...(inUse ? [["polygon.band.ahead", [...ahead("high"), ...ahead("low").reverse()]]] : []),
    ...(inUse ? [["polyline.projection", ahead("likely")]] : []),
    ["polyline.curve", along("likely")],
  ];
  const marks = [
    inspections.map(({ age_s }) => diamond(x, y, age_s, 0)),
    dot(x, y, last.age_s, last.rul_s.likely),
  ];
  const keys = {
    curve: "Likely",
    band: RULES_OF_THUMB.includes(last.method) ? "Rough range" : "90% interval",
    diamond: inspections.length && "Inspection",
  };
  return chart("Remaining life", x, y, lines, marks, keys);
}

export function wearChart({ estimates, inspections, limit_um }, inUse) {
  const known = estimates.filter((each) => each.wear_um != null);
  const curve = known.map((each) => [each.age_s, each.wear_um]);
  const measured = inspections.flatMap((each) => each.flutes_um.map((um) => [each.age_s, um]));
  if (!estimates.length || !(curve.length || measured.length)) return null;
  const x = ageAxis(estimates, inUse);
  const y = axis(1.08 * Math.max(limit_um, ...[...curve, ...measured].map(([, um]) => um)), "µm");
  const last = known.at(-1);
  const lines = [["polyline.curve", curve]];
  const marks = [last && dot(x, y, last.age_s, last.wear_um)];
  const keys = { curve: last && "Estimated", diamond: measured.length && "Inspection" };
  if (limit_um) {
    lines.push([
      "polyline.limit",
      [
        [0, limit_um],
        [x.top, limit_um],
      ],
    ]);
    marks.push(
      svg("text.limit", { ...at(x, y, 0, limit_um), dx: 8, dy: -7 }, `Limit ${microns(limit_um)}`),
    );
  }
  if (limit_um && inUse && last?.rul_s && last.wear_um < limit_um) {
    const end = (bound) => [last.age_s + last.rul_s[bound], limit_um];
    lines.push(["polygon.band.ahead", [curve.at(-1), end("low"), end("high")]]);
    lines.push(["polyline.projection", [curve.at(-1), end("likely")]]);
    keys.band = "End of life, 90%";
  }
  marks.push(measured.map((point) => diamond(x, y, ...point)));
  return chart("Flank wear", x, y, lines, marks, keys);
}

function ageAxis(estimates, inUse) {
  const aheadS = inUse ? (estimates.at(-1).rul_s?.high ?? 0) : 0;
  return timeAxis(Math.max(...estimates.map((each) => each.age_s)) + aheadS);
}

function timeAxis(mostS) {
  const unit = timeUnit(mostS / 2);
  return axis(mostS, unit.name, unit.seconds);
}

/** From zero to a round number, in at most six round steps. */
function axis(most, unit, perUnit = 1) {
  const span = Math.max(most / perUnit, 1);
  const power = 10 ** Math.floor(Math.log10(span / 6));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => span / each <= 6);
  const ticks = Array.from({ length: Math.ceil(span / step) + 1 }, (_, index) => index * step);
  return { unit, perUnit, ticks, top: ticks.at(-1) * perUnit };
}

const at = (x, y, age, value) => ({ x: percent(age / x.top), y: percent(1 - value / y.top) });
const pin = (x, y, point, shape) => svg("svg", at(x, y, ...point), shape);
const dot = (x, y, ...point) => pin(x, y, point, svg("circle.dot", { r: 5.5 }));
const diamond = (x, y, ...point) =>
  pin(x, y, point, svg("path.diamond", { d: "M0-7 7 0 0 7-7 0Z" }));

function chart(title, x, y, lines, marks, keys) {
  const label = (tick) => String(Number(tick.toPrecision(6)));
  const scaled = ([age, value]) => `${(1000 * age) / x.top},${1000 - (1000 * value) / y.top}`;
  const rule = (tick) => {
    const place = at(x, y, 0, tick * y.perUnit);
    return [
      svg("line.grid", { x1: 0, x2: "100%", y1: place.y, y2: place.y }),
      svg("text.y", { ...place, dx: -9, dy: 4 }, label(tick)),
    ];
  };
  const plot = svg(
    "svg.plot",
    { role: "img", "aria-label": `${title} against cutting time` },
    y.ticks.map(rule),
    x.ticks.map((tick) => svg("text.x", { ...at(x, y, tick * x.perUnit, 0), dy: 21 }, label(tick))),
    svg("text.y", { x: 0, y: 0, dx: -9, dy: -15 }, y.unit),
    svg("text.x", { x: "50%", y: "100%", dy: 40 }, `Cutting time, ${x.unit}`),
    svg(
      "svg",
      { viewBox: "0 0 1000 1000", preserveAspectRatio: "none" },
      lines.map(([shape, points]) => svg(shape, { points: points.map(scaled).join(" ") })),
    ),
    marks,
  );
  const legend = Object.entries(keys).map(([key, text]) =>
    text ? html(`span.key-${key}`, text) : null,
  );
  return html("figure.chart", plot, html("figcaption", legend));
}
