// Every machine of the plant file, whether or not it has been heard from.

import { alarmRows } from "../alarms.js";
import { useAnswer } from "../answers.js";
import { PAGE_ROWS, Pager, Search } from "../filters.js";
import { mount, nameJob } from "../forms/jobs.js";
import * as pieces from "../pieces.js";
import { html } from "../preact.js";
import { link } from "../route.js";
import { sentence } from "../words.js";

export function MachinesPage({ values, plant }) {
  const search = values.machine ?? values.search;
  const answer = useAnswer("machines", { search, offset: values.offset, limit: PAGE_ROWS });
  if (!pieces.usable(answer)) return html`<${pieces.Unanswered} answer=${answer} />`;
  const { rows, total } = answer.value;
  const find = !values.machine && html`<${Search} values=${values} hint="Find a machine" />`;
  return html`
    <${pieces.Card} title="Machines" aside=${find}>
      ${rows.length ? rows.map((each) => row(each, plant)) : pieces.empty("No machine matches.")}
      <${Pager} values=${values} total=${total} />
    <//>
  `;
}

function row(machine, plant) {
  const { name, activity, freshness } = machine;
  const doing = activity === "cutting" ? `Cutting with ${machine.tool}` : sentence(activity ?? "");
  // A tool's alarm shows in its chip's colour, but one that is set aside could be forgotten.
  const alarms = machine.alarms.filter(({ tool, state }) => !tool || state === "shelved");
  return html`
    <div key=${name} class="machine-row ${freshness}">
      <a class="which" href=${link("", { machine: name })}>
        <strong>${name}</strong>
        <small>${pieces.freshnessTag(machine) || doing}</small>
        <small>${machine.job && `Job: ${machine.job}`}</small>
      </a>
      ${pieces.operates(plant) && html`
        <div class="buttons">
          <button onClick=${() => nameJob(machine, plant)}>Job</button>
          <button onClick=${() => mount(machine, plant)}>Mount</button>
        </div>
      `}
      ${pieces.toolChips(machine, Object.keys(machine.tools))}
      <div class="alarms">${alarmRows(alarms, plant)}</div>
    </div>
  `;
}
