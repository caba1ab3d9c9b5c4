// A machine's job, and what its stations hold.

import { html } from "../preact.js";
import { Field, Select } from "./dialog.js";
import { askAndSend, commandPath } from "./sending.js";

export function nameJob({ name, job }, plant) {
  askAndSend(plant, commandPath(name, "job"), {
    title: "Job",
    subject: `${name}: what is it set up to make? With no name, its program is its job.`,
    fields: html`
      <${Field} label="Job" name="job" value=${job} maxlength="100" />
      <${Field} label="Only while this program runs (optional)" name="program" maxlength="100" />
    `,
    action: "Save job",
    order: (form) => ({ job: text(form, "job"), program: text(form, "program") }),
    done: "Job saved.",
  });
}

export function mount({ name, job, stations, parked }, plant) {
  askAndSend(plant, commandPath(name, "mount"), {
    title: "Mount a tool",
    subject: `${name}: the tool that comes out is parked, and keeps its age until it is back.`,
    fields: html`
      <${Select} label="Station" name="station" options=${Object.keys(stations)} />
      <${Field}
        label="Tool (empty for the station's own)"
        name="tool"
        list="parked"
        maxlength="100"
      />
      <datalist id="parked">${parked.map((tool) => html`<option value=${tool} />`)}</datalist>
      <${Field} label="In the job (empty for all others)" name="job" value=${job} maxlength="100" />
    `,
    action: "Mount",
    order(form) {
      const [station, tool] = [form.get("station"), text(form, "tool")];
      return { station, tool: tool === station ? null : tool, job: text(form, "job") };
    },
    done: "Mounted.",
  });
}

const text = (form, name) => form.get(name).trim() || null;
