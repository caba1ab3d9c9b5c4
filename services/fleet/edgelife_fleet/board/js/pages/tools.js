// The tool catalogue, and who has changed it.

import { HISTORY_MS, useAnswer } from "../answers.js";
import { PAGE_ROWS, Pager, Search, useMachineNames } from "../filters.js";
import { addTool, editTool, importTools } from "../forms/tools.js";
import { icon } from "../icons.js";
import * as pieces from "../pieces.js";
import { html } from "../preact.js";
import { link } from "../route.js";
import { amount, duration, microns, plural, whatIsLeft } from "../words.js";
import { eventRows } from "./events.js";

const { Card, Table, empty, operates, unanswered, usable } = pieces;
const CHANGES_SHOWN = 10;

export function ToolsPage({ values, plant }) {
  const { machine, search, offset } = values;
  const answer = useAnswer("tools", { machine, search, offset, limit: PAGE_ROWS }, HISTORY_MS);
  const machines = useMachineNames();
  const { rows, total = 0 } = usable(answer) ?? {};
  const edit = (tool) => html`
    <button aria-label="Edit ${tool.machine} ${tool.tool}" onClick=${() => editTool(tool, plant)}>
      Edit
    </button>
  `;
  const columns = operates(plant) ? { ...COLUMNS, "": edit } : COLUMNS;
  const nothing = search ? "No tool matches." : "No tools yet. Add one, or import a list.";
  return html`
    <div class="toolbar">
      <${Search} values=${values} hint="Machine, tool, type or grade" />
      ${operates(plant) && html`
        <button onClick=${() => importTools(machine, plant)}>${icon("upload")}Import</button>
        <button class="primary" onClick=${() => addTool(machines, machine, plant)}>
          ${icon("add")}Add a tool
        </button>
      `}
    </div>
    <${Card} title="Catalogue" aside=${html`<small>${rows && plural(total, "tool")}</small>`}>
      ${rows?.length
        ? html`<${Table} columns=${columns} rows=${rows} rowKey=${rowKey} />`
        : empty(rows ? nothing : unanswered(answer))}
      <${Pager} values=${values} total=${total} />
    <//>
    <${Changes} values=${values} />
  `;
}

const rowKey = ({ machine, tool }) => `${machine} ${tool}`;
const place = ({ station, job }) => html`<small>In ${station}${job && ` for ${job}`}</small>`;
const fixedCount = ({ life_parts, life_s }) =>
  [life_parts && plural(life_parts, "part"), life_s && duration(life_s)].filter(Boolean).join(", ");

const COLUMNS = {
  Tool: (tool) => html`
    <a href=${link("edge", { machine: tool.machine, tool: tool.tool })}>
      <strong>${pieces.toolName(tool)}</strong>
      <small>${[tool.type, tool.grade].filter(Boolean).join(" · ")}</small>
      ${tool.mounted.map(place)}
    </a>
  `,
  Count: (tool) => html`
    ${fixedCount(tool) || "–"}
    ${Object.entries(tool.jobs).map(([job, count]) => html`
      <small class="wraps">${fixedCount(count)} in ${job}</small>
    `)}
  `,
  Limit: ({ limit_um }) => limit_um && microns(limit_um),
  Price: ({ price }) => amount(price),
  Left: ({ edge }) =>
    edge &&
    html`${whatIsLeft(edge.estimate)?.amount ?? "–"}${edge.parked && html`<small>Parked</small>`}`,
};

function Changes({ values }) {
  const asked = { machine: values.machine, offset: values.changes, limit: CHANGES_SHOWN };
  const changes = useAnswer("tools/changes", asked, HISTORY_MS);
  return html`
    <${Card} title="Who changed what">
      ${eventRows(changes)}
      <${Pager}
        values=${values}
        total=${usable(changes)?.total ?? 0}
        rows=${CHANGES_SHOWN}
        name="changes"
      />
    <//>
  `;
}
