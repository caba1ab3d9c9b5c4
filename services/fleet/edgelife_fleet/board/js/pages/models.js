// Each model: what is active, what is in shadow, and how each version has done.

import { SELDOM_MS, useAnswer } from "../answers.js";
import { clockTime } from "../clock.js";
import { Card, Notice, Table, Unanswered, empty, tag, usable } from "../pieces.js";
import { html } from "../preact.js";
import { count, duration, plural, sentence } from "../words.js";

const LATEST_SHOWN = 3;
const TOOLS_NAMED = 6;

export function ModelsPage({ values }) {
  const answer = useAnswer("models", {}, SELDOM_MS);
  if (!usable(answer)) return html`<${Unanswered} answer=${answer} />`;
  const isUsed = ({ tools }) => tools.some(([machine]) => machine === values.machine);
  const models = answer.value.filter((model) => !values.machine || isUsed(model));
  if (models.length) return models.map((model) => html`<${Model} key=${model.name} ...${model} />`);
  return html`
    <${Notice}>No model yet. Until one has been trained, tools go by their count and load.<//>
  `;
}

function Model({ name, tools, active, shadow, versions, damage }) {
  const roles = new Map([
    [shadow?.version, ["In shadow", shadow]],
    [active?.version, ["Active", active]],
  ]);
  const shown = versions.filter(({ version }, at) => at < LATEST_SHOWN || roles.has(version));
  const columns = {
    Version: ({ version, kind, passed, verdict }) => html`
      <strong>${version} <span class="machine">${kind}</span></strong>
      <small>${sentence(verdict)}${!verdict && passed === false && "Refused at the gate"}</small>
    `,
    State: (version) => state(version, ...(roles.get(version.version) ?? [])),
    "On past lives": ({ at_the_gate }) => at_the_gate && score(at_the_gate),
    "In use": ({ in_use }) => in_use && score(in_use),
  };
  return html`
    <${Card} title=${name} aside=${html`<small>${users(tools)}</small>`}>
      ${damage ? empty(sentence(damage)) : html`<${Table} columns=${columns} rows=${shown} />`}
    <//>
  `;
}

function users(tools) {
  const named = tools.slice(0, TOOLS_NAMED).map((each) => each.join(" "));
  const more = tools.length - named.length;
  return named.length
    ? named.join(", ") + (more ? ` and ${count(more)} more` : "")
    : "No tool uses it";
}

function state({ published }, role, tenure) {
  if (!role) return html`Not in use<small>trained ${clockTime(published)}</small>`;
  return html`
    ${tag(role)}<small class="wraps">since ${clockTime(tenure.since)}, by ${tenure.by}</small>
  `;
}

function score({
  lives,
  cost_per_hour,
  count_cost_per_hour,
  life_used,
  overruns,
  rul_rmse_s,
  ...rest
}) {
  const rival = count_cost_per_hour ?? rest.fixed_interval_cost_per_hour;
  const saving = cost_per_hour != null && rival ? 1 - cost_per_hour / rival : null;
  const against = count_cost_per_hour ? "the count" : "the best fixed interval";
  const facts = [
    `${count(lives)} ${lives === 1 ? "life" : "lives"}`,
    life_used != null && `${Math.round(100 * life_used)}% of life used`,
    overruns != null && plural(overruns, "overrun"),
    rul_rmse_s != null && `error ${duration(rul_rmse_s)}`,
  ];
  return html`
    ${saving != null && html`
      <strong>${Math.round(100 * Math.abs(saving))}% ${saving < 0 ? "dearer" : "cheaper"}</strong>
      ${` than ${against}`}
    `}
    <small>${facts.filter(Boolean).join(", ")}</small>
  `;
}
