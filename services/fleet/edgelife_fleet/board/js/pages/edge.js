// One tool: the edge that it has now, or with `edge` in the address, one that it had.

import { alarmRow } from "../alarms.js";
import { read, recall } from "../api.js";
import { remainingLifeChart, wearChart } from "../chart.js";
import { clockTime } from "../clock.js";
import { inspect, newEdge, undo } from "../commands.js";
import { html, svg } from "../dom.js";
import { icon } from "../icons.js";
import * as pieces from "../pieces.js";
import { METHODS, REASONS, duration, microns, sentence, timeLeft, whatIsLeft } from "../words.js";

const LIVES_SHOWN = 10;

export async function load({ machine, tool }) {
  const [edges, alarms] = await Promise.all([
    read("edges", { machine, tool }),
    read("alarms", { machine }),
  ]);
  return { edge: edges.rows[0], alarms: alarms.rows };
}

export function render({ edge, alarms }, values, plant) {
  const { machine } = values;
  const tool = edge?.tool ?? values.tool;
  const shownId = values.edge ?? edge?.id;
  const inUse = shownId === edge?.id;
  const lives = recall(`machines/${machine}/lives`, { tool, limit: LIVES_SHOWN });
  const curve = shownId
    ? recall(`machines/${machine}/curve`, { edge: shownId })
    : { error: { status: 404 } };
  const own = alarms.filter((alarm) => inUse && [tool, ""].includes(alarm.tool));
  return [
    heading({ machine, tool }, edge, inUse, plant),
    html(
      "section.alarms",
      own.map((alarm) => alarmRow(alarm, plant)),
    ),
    inUse ? figures(edge) : pastFigures(curve),
    html(
      "div.pair",
      curves(curve, inUse ? edge : null),
      pieces.card(
        "Lives",
        undoButton(lives, machine, plant),
        pastLives(lives, machine, edge, shownId),
      ),
      pieces.card("Inspections", null, inspections(curve)),
    ),
  ];
}

function heading(place, edge, inUse, plant) {
  const action = (style, name, text, run) =>
    html(`button.big.${style}`, { onclick: () => run(place, plant) }, icon(name), text);
  const back = inUse ? pieces.link("") : pieces.link("edge", place);
  return html(
    "header.edge-heading",
    html("a.button.back", { href: back, "aria-label": "Back" }, icon("back")),
    html(
      "div.title",
      html("h1", html("span.machine", place.machine), " ", place.tool),
      inUse
        ? html(
            "p",
            pieces.badge(edge?.condition ?? "unknown"),
            edge && pieces.freshnessTag(edge),
            edge?.tool_type,
          )
        : html("p", pieces.tag("Past edge")),
    ),
    inUse &&
      plant.role === "operator" &&
      html(
        "div.buttons",
        action("plain", "inspection", "Inspection", inspect),
        action("primary", "new_edge", "New edge", newEdge),
      ),
  );
}

const figure = (name, value, detail) =>
  html("div.figure", html("span", name), html("strong", value ?? "–"), html("small", detail));

function figures(edge) {
  if (!edge) return html("section.card", pieces.empty("This tool has not cut yet."));
  const { estimate, limit_um } = edge;
  const left = whatIsLeft(estimate);
  const cutting = estimate.parts && timeLeft(estimate.rul_s);
  const [low, likely, high] = ["low", "likely", "high"].map((end) => pieces.changeTime(edge, end));
  const wear = estimate.wear_um == null ? null : microns(estimate.wear_um);
  return html(
    `section.card.figures.${edge.condition}.${edge.freshness}`,
    html(
      "div.figure.lead",
      html("span", "Left"),
      html("strong", left?.amount ?? "Unknown", " ", html("small", left && `(${left.range})`)),
      pieces.lifeBar(estimate),
      html("small", cutting && `${cutting.amount} of cutting (${cutting.range})`),
    ),
    figure("Change at", likely, likely && `${low} to ${high}`),
    figure("Flank wear", wear, limit_um && `limit ${microns(limit_um)}`),
    figure(
      "Cut so far",
      `${edge.known_age ? "" : "≥ "}${duration(estimate.age_s)}`,
      `since ${clockTime(edge.started)}`,
    ),
    html(
      "p.basis",
      html(
        "span",
        `Method: ${METHODS[estimate.method].toLowerCase()}`,
        estimate.model && ` (${estimate.model})`,
      ),
      estimate.notes.map((note) => html("span.note", icon("check"), sentence(note))),
    ),
  );
}

function pastFigures(curve) {
  const life = curve.value?.life;
  if (!life?.ended) return html("section.card", pieces.unrecalled(curve));
  return html(
    "section.card.figures",
    figure("Life", duration(life.life_s), "of cutting"),
    figure("Came out", REASONS[life.reason]),
    figure("From", clockTime(life.started)),
    figure("To", clockTime(life.ended)),
  );
}

/** History trails the live figures, so the edge in use adds its latest estimate. */
function curves(curve, edge) {
  const known = { estimates: [], inspections: [], limit_um: edge?.limit_um, ...curve.value };
  if (edge) {
    const earlier = known.estimates.filter((each) => each.age_s < edge.estimate.age_s);
    known.estimates = [...earlier, edge.estimate];
  }
  const away = curve.error && curve.error.status !== 404 && pieces.tag("History is away");
  const noWear = "Wear shows here with a trained model, or after an inspection.";
  const noLife = "Give this tool a life or a model in the plant file.";
  return [
    pieces.card("Remaining life", away, remainingLifeChart(known, !!edge) ?? pieces.empty(noLife)),
    pieces.card("Flank wear", away, wearChart(known, !!edge) ?? pieces.empty(noWear)),
  ];
}

function undoButton(lives, machine, plant) {
  if (plant.role !== "operator" || !(lives.value?.length > 1)) return null;
  const onclick = () => undo({ machine, tool: lives.value[0].tool }, plant);
  return html("button.quiet", { onclick }, icon("undo"), "Undo last change");
}

function pastLives(lives, machine, edge, shownId) {
  if (!lives.value) return pieces.unrecalled(lives);
  if (!lives.value.length) return pieces.empty("None yet.");
  const length = (life) => life.life_s ?? (life.id === edge?.id ? edge.estimate.age_s : 0);
  const longest = Math.max(1, ...lives.value.map(length));
  return lives.value.map((life) =>
    html(
      `a.life-row.${life.ended ? "ended" : "in-use"}`,
      {
        href: pieces.link("edge", { machine, tool: life.tool, edge: life.ended && life.id }),
        "aria-current": life.id === shownId && "true",
      },
      html("span", clockTime(life.started)),
      svg("svg.life-bar", svg("rect.used", { width: pieces.percent(length(life) / longest) })),
      html("strong", `${life.known_age ? "" : "≥ "}${duration(length(life))}`),
      html("span", life.ended ? REASONS[life.reason] : "In use"),
    ),
  );
}

function inspections(curve) {
  if (!curve.value) return pieces.unrecalled(curve);
  if (!curve.value.inspections.length) return pieces.empty("This edge has not been measured.");
  return curve.value.inspections
    .toReversed()
    .map(({ time, age_s, flutes_um, by }) =>
      html(
        "div.inspection-row",
        html("strong", `${flutes_um.map(Math.round).join(" / ")} µm`),
        html("span", `after ${duration(age_s)} · ${by}, ${clockTime(time)}`),
      ),
    );
}
