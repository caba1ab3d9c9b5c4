// Adding to the catalogue, and changing it.

import { query, request, session } from "../api.js";
import { html } from "../preact.js";
import { plural } from "../words.js";
import { Field, Select, ask, typedNumber } from "./dialog.js";
import { announce, askAndSend, commandPath, nameField } from "./sending.js";

// Each setting's label, and for a number, how many of the API's units make one of the form's.
const SETTINGS = {
  type: ["Type"],
  grade: ["Grade"],
  life_parts: ["Count, parts", 1],
  life_s: ["Count, minutes of cutting", 60],
  limit_um: ["Wear limit, µm", 1],
  price: ["Price of an edge", 1],
  change_time_s: ["A change takes, minutes", 60],
  overrun_cost: ["Cost of an overrun", 1],
};
const LARGEST_SHEET_BYTES = 5_000_000;
const COUNT = ["life_parts", "life_s"];
const labels = () =>
  Object.fromEntries(Object.entries(SETTINGS).map(([name, [label]]) => [name, label]));

function shown(name, tool) {
  const [, unit] = SETTINGS[name];
  const value = tool?.[name];
  return String(value == null ? "" : unit ? Number((value / unit).toPrecision(9)) : value);
}

const settingFields = (names, tool) => html`
  <div class="side-by-side">
    ${names.map((name) => html`
      <${Field}
        label=${SETTINGS[name][0]}
        name=${name}
        value=${shown(name, tool)}
        inputmode=${SETTINGS[name][1] && "decimal"}
      />
    `)}
  </div>
`;

/** Only what was changed is sent, so two people who edit one tool do not undo each other. */
function changes(form, names, tool) {
  const typed = (name) => {
    const [label, unit] = SETTINGS[name];
    const text = form.get(name).trim();
    return !text ? null : unit ? typedNumber(text, label) * unit : text;
  };
  const changed = names.filter((name) => form.get(name).trim() !== shown(name, tool));
  return Object.fromEntries(changed.map((name) => [name, typed(name)]));
}

export function addTool(machines, chosen, plant) {
  const names = Object.keys(SETTINGS);
  askAndSend(plant, (form) => commandPath(form.get("machine"), "tool"), {
    title: "Add a tool",
    subject: "Name it by its station, such as T4, or give a name to mount it under.",
    fields: html`
      <div class="side-by-side">
        <${Select} label="Machine" name="machine" options=${machines} chosen=${chosen} />
        <${Field} label="Tool" name="tool" required maxlength="100" />
      </div>
      ${settingFields(names)}
    `,
    action: "Add tool",
    order: (form) => ({ tool: form.get("tool"), ...changes(form, names) }),
    labels,
    done: "Tool added.",
  });
}

export function editTool(tool, plant) {
  const names = Object.keys(SETTINGS);
  const inJob = html`
    <button type="button" onClick=${() => countInJob(tool, plant)}>Count in one job</button>
  `;
  askAndSend(plant, commandPath(tool.machine, "tool"), {
    title: "Edit the tool",
    subject: `${tool.machine}, ${tool.tool}`,
    fields: [settingFields(names, tool), inJob],
    action: "Save tool",
    order(form) {
      const changed = changes(form, names, tool);
      if (!Object.keys(changed).length) throw new Error("nothing was changed");
      return { tool: tool.tool, ...changed };
    },
    labels,
    done: `${tool.tool} is saved.`,
  });
}

function countInJob(tool, plant) {
  const job = tool.edge?.job ?? "";
  askAndSend(plant, commandPath(tool.machine, "tool"), {
    title: "Count in one job",
    subject: `${tool.machine}, ${tool.tool}. Leave both empty for its usual count.`,
    fields: [
      html`<${Field} label="Job" name="job" value=${job} required maxlength="100" />`,
      settingFields(COUNT, Object.hasOwn(tool.jobs, job) ? tool.jobs[job] : null),
    ],
    action: "Save count",
    order: (form) => ({
      tool: tool.tool,
      job: form.get("job"),
      life_parts: null,
      life_s: null,
      ...changes(form, COUNT),
    }),
    labels,
    done: `${tool.tool} is saved.`,
  });
}

export function importTools(machine, plant) {
  ask({
    title: "Import tools",
    subject: `An Excel or CSV file with a row for each tool, and columns such as Machine, Tool,
      Type, Grade, Life (parts), Limit (µm) and Price.`,
    fields: [
      html`<${Field} label="File" type="file" name="sheet" required />`,
      html`<${Field} label="Sheet, if it has several" name="part" maxlength="31" />`,
      nameField(plant),
    ],
    action: "Import",
    async submit(form) {
      session.name = form.get("by").trim();
      const sheet = form.get("sheet");
      // The server would stop reading, which a browser reports as a lost connection.
      if (sheet.size > LARGEST_SHEET_BYTES) throw new Error(`${sheet.name} is over 5 MB; split it`);
      const name = [sheet.name, form.get("part").trim()].filter(Boolean).join("#");
      const path = `tools/import?${query({ name, by: session.name, machine })}`;
      const reply = await request(path, {
        method: "POST",
        type: "application/octet-stream",
        body: sheet,
      });
      const taken = `${plural(reply.tools - reply.refusals.length, "tool")} imported`;
      if (reply.refusals.length)
        throw new Error(`${taken}, but not these. ${reply.refusals.join(". ")}`);
      announce(
        reply,
        `${taken}, with: ${reply.settings.map((name) => labels()[name] ?? name).join("; ")}.`,
      );
    },
  });
}
