// The pick list: what to fetch from the crib, and when each edge is due.

import { HISTORY_MS, useAnswer } from "../answers.js";
import { clockTime, dayAndTime } from "../clock.js";
import { Moment, Pager, Segments } from "../filters.js";
import { icon } from "../icons.js";
import * as pieces from "../pieces.js";
import { html } from "../preact.js";
import { filter, link } from "../route.js";
import { count, plural, whatIsLeft } from "../words.js";

const { Card, Table } = pieces;
const ROWS = 200;

export function ShiftTabs({ page }) {
  const tab = (name, text) => html`
    <a href=${link(name)} aria-current=${name === page ? "page" : null}>${text}</a>
  `;
  return html`
    <nav class="subtabs">${tab("shift", "What is due")}${tab("events", "What happened")}</nav>
  `;
}

export function ShiftPage({ values, plant }) {
  const [, present, next] = plant.shifts;
  const shift = values.before ? "" : (values.shift ?? "this");
  const implied = { this: present.end, next: next.end }[shift];
  const asked = {
    machine: values.machine,
    before: values.before ?? implied,
    offset: values.offset,
  };
  const answer = useAnswer("due", { ...asked, limit: ROWS }, HISTORY_MS);
  const due = pieces.usable(answer);
  const shifts = [
    ["this", `This shift, to ${clockTime(present.end)}`],
    ["next", `Next, to ${clockTime(next.end)}`],
  ];
  const chooseShift = (shift) => filter({ shift, before: "" });
  const chooseTime = (before) => filter({ before, shift: "" });
  return html`
    <${ShiftTabs} page="shift" />
    <div class="toolbar">
      <${Segments} options=${shifts} chosen=${shift} choose=${chooseShift} />
      <${Moment}
        label="Due before"
        typed=${values.before}
        implied=${implied}
        choose=${chooseTime}
      />
      <button onClick=${() => print()}>${icon("print")}Print</button>
    </div>
    ${due
      ? html`<${PickList} due=${due} values=${values} plant=${plant} />`
      : html`<${pieces.Unanswered} answer=${answer} />`}
  `;
}

const cribLine = ({ name, edges }) => html`<li><strong>${count(edges)} ×</strong>${name}</li>`;

const PickList = ({ due, values, plant }) => html`
  <p class="printed">
    Pick list for ${values.machine ?? plant.name}, as of ${dayAndTime(plant.now)}
  </p>
  ${due.total > 0 && html`
    <${Card} title="From the crib">
      <ul class="crib">
        ${due.crib.map(cribLine)}
      </ul>
    <//>
  `}
  <${Card} title="Due before ${clockTime(due.before)}">
    ${due.total
      ? html`<${Table} columns=${COLUMNS} rows=${due.rows} />`
      : pieces.empty("No edge is due by then.")}
    <${Pager} values=${values} total=${due.total} rows=${ROWS} />
    <p class="footnote">
      ${`Times are cautious, and suppose that each machine goes on at its recent pace. `}
      ${due.untimed > 0 && `Left out, with no time known: ${plural(due.untimed, "edge")}.`}
    </p>
  <//>
`;

const COLUMNS = {
  Edge: ({ edge }) => html`
    <a class="ticked" href=${link("edge", { machine: edge.machine, tool: edge.tool })}>
      <strong>${pieces.toolName(edge)}</strong>
      <small>${pieces.freshnessTag(edge)} ${edge.tool_type}</small>
    </a>
  `,
  Due: ({ due, edge }) => html`
    <strong class="large">${due ? clockTime(due) : "Now"}</strong>
    ${due && !edge.known_age && html`<small>age unknown</small>`}
  `,
  Condition: ({ edge }) => pieces.badge(edge.condition),
  Left: ({ edge }) => whatIsLeft(edge.estimate)?.amount,
  Edges: ({ needed }) => count(needed),
};
