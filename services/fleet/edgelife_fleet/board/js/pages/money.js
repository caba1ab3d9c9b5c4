// What edges cost, what better timing saves, and which grade is the better buy.

import { SELDOM_MS, useAnswer } from "../answers.js";
import { Segments } from "../filters.js";
import { Card, Notice, Table, Unanswered, empty, figure, tag, usable } from "../pieces.js";
import { html } from "../preact.js";
import { filter } from "../route.js";
import { amount, between, count, plural } from "../words.js";

const PERIODS = [7, 30, 90, 365].map((days) => [
  String(days),
  days === 365 ? "Year" : `${days} days`,
]);

export function MoneyPage({ values }) {
  const days = values.days ?? "30";
  const answer = useAnswer("money", { days }, SELDOM_MS);
  const costs = usable(answer);
  return html`
    <div class="toolbar">
      <${Segments} options=${PERIODS} chosen=${days} choose=${(days) => filter({ days })} />
    </div>
    ${costs ? html`<${Costs} ...${costs} />` : html`<${Unanswered} answer=${answer} />`}
  `;
}

const Costs = ({ types, grades, currency }) => html`
  <${Totals} types=${types} currency=${currency} />
  <${Card}
    title="Which tool types to attack first"
    aside=${html`<small>Whole plant${currency && `, in ${currency}`}</small>`}
  >
    ${types.length
      ? html`<${Table} columns=${TYPES} rows=${types} />`
      : empty("No edge came out in this period.")}
    <p class="footnote">
      ${`Savings are against changing at the count, with 90% intervals. “Would save” supposes that
      every edge is changed at its alarm. “At stake” is what overruns and unused life cost.`}
    </p>
  <//>
  <${Card} title="Grade against grade">
    ${grades.length
      ? html`<${Table} columns=${GRADES} rows=${grades} />`
      : empty("Grades are compared once a type has finished lives with two of them.")}
  <//>
`;

function Totals({ types, currency }) {
  function total(name, pick) {
    const known = types.map(pick).filter((each) => each != null);
    const sum = known.reduce((sum, each) => sum + each, 0);
    const detail = `${currency} on ${plural(known.length, "type")}`;
    return known.length ? figure(name, amount(sum), detail) : figure(name);
  }
  if (types.every(({ spent }) => spent == null)) {
    return html`<${Notice}>Give tools a price on the Tools page, and their costs show here.<//>`;
  }
  return html`
    <section class="card figures">
      ${total("Spent", (type) => type.spent)}
      ${total("Saved", (type) => type.saved?.likely)}
      ${total("Would save", (type) => type.would_save?.likely)}
      ${total("At stake", (type) => type.at_stake)}
    </section>
  `;
}

const change = (ratio) => `${ratio < 1 ? "−" : "+"}${Math.round(100 * Math.abs(ratio - 1))}%`;

const ranged = (interval, say) =>
  interval &&
  html`
    <strong>${say(interval.likely)}</strong>
    <small>${between(say(interval.low), say(interval.high))}</small>
  `;

const TYPES = {
  Type: ({ type, edges, overruns }) => html`
    <strong>${type}</strong><small>${plural(edges, "edge")}, ${plural(overruns, "overrun")}</small>
  `,
  Spent: ({ spent }) => amount(spent) ?? tag("No price"),
  "Per part": ({ per_part }) => per_part?.toLocaleString("en-GB", { maximumSignificantDigits: 3 }),
  Saved: ({ saved }) => ranged(saved, amount),
  "Would save": ({ would_save }) => ranged(would_save, amount),
  "At stake": ({ at_stake }) => amount(at_stake),
};

const GRADES = {
  Grades: ({ type, grade, usual, job, lives, usual_lives }) => html`
    <strong>${grade} against ${usual}</strong>
    <small>${type}${job && ` in ${job}`}: ${count(lives)} and ${count(usual_lives)} lives</small>
  `,
  Life: ({ life_ratio }) => ranged(life_ratio, change),
  "Cost of an hour's cutting": ({ cost_ratio }) => ranged(cost_ratio, change),
  Better: ({ better }) => (better ? html`<strong>${better}</strong>` : "Too close to call"),
};
