// A chart of lines and marks. Places are percentages, so CSS alone sizes it and text keeps its
// shape.

import { percent } from "./pieces.js";
import { html } from "./preact.js";
import { timeUnit } from "./words.js";

/** Round numbers that span `least` to `most` in about five steps. `perUnit` scales the labels. */
export function axis(most, unit, { perUnit = 1, least = 0 } = {}) {
  const span = (most - least) / perUnit || 1;
  const power = 10 ** Math.floor(Math.log10(span / 5));
  const step = [1, 2, 5, 10].map((each) => each * power).find((each) => span / each <= 5);
  const first = Math.floor(least / perUnit / step);
  const steps = Math.ceil((least / perUnit + span) / step) - first;
  const ticks = Array.from({ length: steps + 1 }, (_, index) => (first + index) * step * perUnit);
  const share = (value) => (value - ticks[0]) / (ticks.at(-1) - ticks[0]);
  const label = (tick) => String(Number((tick / perUnit).toPrecision(6)));
  return { unit, ticks, top: ticks.at(-1), share, label };
}

export function timeAxis(mostS) {
  const unit = timeUnit(mostS / 2);
  return axis(Math.max(mostS, 0.1), unit.name, { perUnit: unit.seconds });
}

const SHAPES = {
  dot: () => html`<circle class="dot" r="5.5" />`,
  speck: () => html`<circle class="speck" r="2.5" />`,
  diamond: () => html`<path class="diamond" d="M0-7 7 0 0 7-7 0Z" />`,
};

/**
 * `areas` and `lines` are `[style, points]`, `marks` are `[shape, points]`, and `keys` maps a
 * style or shape to its name in the legend. `limit` is `[value, text]`. Blanks are left out.
 */
export function Chart({ title, along = "Cutting time", x, y, areas, lines, marks, limit, keys }) {
  const at = (across, up) => ({ x: percent(x.share(across)), y: percent(1 - y.share(up)) });
  const scaled = ([across, up]) => `${1000 * x.share(across)},${1000 - 1000 * y.share(up)}`;
  const path = (Shape) => ([style, points]) => html`
    <${Shape} class=${style} points=${points.map(scaled).join(" ")} />
  `;
  const legend = ([key, text]) => text && html`<span class="key-${key}">${text}</span>`;
  const rule = (style, up) => html`
    <line class=${style} x1="0" x2="100%" y1=${at(0, up).y} y2=${at(0, up).y} />
  `;
  return html`
    <figure class="chart">
      <svg class="plot" role="img" aria-label="${title} against ${along.toLowerCase()}">
        ${y.ticks.map((tick) => html`
          ${rule("grid", tick)}
          <text class="y" ...${at(0, tick)} dx="-9" dy="4">${y.label(tick)}</text>
        `)}
        ${x.ticks.map((tick) => html`
          <text class="x" ...${at(tick, y.ticks[0])} dy="21">${x.label(tick)}</text>
        `)}
        <text x="0" y="0" dx="-34" dy="-15">${y.unit}</text>
        <text class="x" x="50%" y="100%" dy="40">${along}, ${x.unit}</text>
        <svg viewBox="0 0 1000 1000" preserveAspectRatio="none">
          ${areas?.filter(Boolean).map(path("polygon"))}
          ${lines?.filter(Boolean).map(path("polyline"))}
        </svg>
        ${limit && html`
          ${rule("limit", limit[0])}
          <text class="limit" ...${at(0, limit[0])} dx="8" dy="-7">${limit[1]}</text>
        `}
        ${marks
          ?.filter(Boolean)
          .map(([shape, points]) =>
            points.map((point) => html`<svg ...${at(...point)}>${SHAPES[shape]()}</svg>`),
          )}
      </svg>
      <figcaption>
        ${Object.entries(keys).map(legend)}
      </figcaption>
    </figure>
  `;
}
