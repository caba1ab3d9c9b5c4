// Changing an edge, and putting a change right. Each form names the edge that it will touch.

import { clockTime } from "../clock.js";
import { html } from "../preact.js";
import { REASONS, duration } from "../words.js";
import { Choice } from "./dialog.js";
import { agoS, askAndSend, commandPath, minutesField } from "./sending.js";

const reasonField = (legend, chosen) => html`
  <${Choice} legend=${legend} name="reason" options=${Object.entries(REASONS)} chosen=${chosen} />
`;

/** `edge` is the one in use, if the tool has cut. */
export function newEdge({ machine, tool }, edge, plant) {
  const old = edge ? `: replaces the edge in use since ${clockTime(edge.started)}` : "";
  askAndSend(plant, commandPath(machine, "new-edge"), {
    title: "New edge",
    subject: `${machine}, ${tool}${old}`,
    fields: [
      reasonField("Why did the old edge come out?"),
      minutesField("Changed how many minutes ago?"),
    ],
    action: "Start new edge",
    order: (form) => ({ tool, reason: form.get("reason"), ago_s: agoS(form), replaces: edge?.id }),
    done: `${tool} has a new edge.`,
  });
}

/** `before` is the edge that came out, if history has it. */
export function undo({ machine, tool, id, started }, before, plant) {
  const which = before
    ? `from ${clockTime(before.started)}, which had cut ${duration(before.life_s)},`
    : "before it";
  askAndSend(plant, commandPath(machine, "undo"), {
    title: `Undo the change of ${clockTime(started)}`,
    subject: `${machine}, ${tool}: the edge ${which} is in use again, with all cutting since.`,
    action: "Undo the change",
    order: () => ({ tool, edge: id }),
    done: `The last change of ${tool} is undone.`,
  });
}

export function giveReason(machine, { tool, id, ended, reason }, plant) {
  askAndSend(plant, commandPath(machine, "reason"), {
    title: "Reason for the change",
    subject: `${machine}, ${tool}: the edge taken out at ${clockTime(ended)}`,
    fields: reasonField("Why did it come out?", reason),
    action: "Save reason",
    order: (form) => ({ tool, edge: id, reason: form.get("reason") }),
    done: "Reason saved.",
  });
}

export function relearn({ machine, tool }, plant) {
  askAndSend(plant, commandPath(machine, "relearn"), {
    title: "Relearn the signature",
    subject: `${machine}, ${tool}: the next parts teach how it cuts in this job. Do it with a fresh
      edge, after the program or the stock has changed. Its load is not judged meanwhile.`,
    action: "Relearn",
    order: () => ({ tool }),
    done: `${tool} is learning its signature again.`,
  });
}
