// Every machine of the plant file, whether or not it has been heard from.

import { alarmRow } from "../alarms.js";
import { read } from "../api.js";
import { html } from "../dom.js";
import { icon } from "../icons.js";
import * as pieces from "../pieces.js";
import { CONDITIONS, sentence } from "../words.js";

export const load = (values) => read("machines", { ...values, limit: pieces.PAGE_ROWS });

export const render = ({ rows, total }, values, plant) =>
  pieces.card(
    "Machines",
    pieces.searchBox("machines", values, "Find a machine"),
    rows.length ? rows.map((each) => row(each, plant)) : pieces.empty("No machine matches."),
    pieces.pager("machines", values, total),
  );

function row(machine, plant) {
  const { name, activity, freshness } = machine;
  const doing = activity === "cutting" ? `Cutting with ${machine.tool}` : sentence(activity ?? "");
  const chip = ([tool, condition]) =>
    html(
      `a.chip.${condition}`,
      {
        href: pieces.link("edge", { machine: name, tool }),
        "aria-label": `${tool}: ${CONDITIONS[condition]}`,
      },
      icon(condition),
      tool,
    );
  return html(
    `div.machine-row.${freshness}`,
    html(
      "a.which",
      { href: pieces.link("", { machine: name }) },
      html("strong", name),
      html("small", pieces.freshnessTag(machine) || doing),
    ),
    html("div.chips", Object.entries(machine.tools).map(chip)),
    html(
      "div.alarms",
      machine.alarms.filter((alarm) => !alarm.tool).map((alarm) => alarmRow(alarm, plant)),
    ),
  );
}
