// Entering, correcting and withdrawing measurements of flank wear.

import { clockTime } from "../clock.js";
import { html, useLayoutEffect, useRef, useState } from "../preact.js";
import { flutes } from "../words.js";
import { Choice, Field, typedNumber } from "./dialog.js";
import { agoS, askAndSend, commandPath, minutesField } from "./sending.js";

const MOST_FLUTES = 64;
const UNITS = [
  ["1", "µm"],
  ["1000", "mm"],
];

/** `edges` are those that it may be of, the likeliest first; none if the tool has not cut. */
export function inspect({ machine, tool }, edges, plant) {
  const options = edges.map(({ id, started, ended }) => [
    id,
    ended ? `Taken out at ${clockTime(ended)}` : `In use since ${clockTime(started)}`,
  ]);
  const which = html`
    <${Choice} legend="Which edge?" name="edge" options=${options} chosen=${edges[0]?.id} />
  `;
  askAndSend(plant, commandPath(machine, "inspection"), {
    title: "Inspection",
    subject: `${machine}, ${tool}: flank wear`,
    fields: [
      html`<${Flutes} start=${[""]} />`,
      edges.length > 0 && which,
      minutesField("Measured how many minutes ago?"),
    ],
    action: "Save inspection",
    order(form) {
      const edge = edges.find(({ id }) => id === form.get("edge"));
      return {
        tool,
        flutes_um: wearUm(form),
        edge: edge?.id,
        removed: Boolean(edge?.ended),
        ago_s: agoS(form),
      };
    },
    labels,
    done: "Inspection saved.",
  });
}

export function correct({ machine, tool }, reading, plant) {
  askAndSend(plant, commandPath(machine, "inspection"), {
    title: "Correct the reading",
    subject: described(machine, tool, reading),
    fields: html`<${Flutes} start=${reading.flutes_um} />`,
    action: "Save correction",
    order: (form) => ({ tool, flutes_um: wearUm(form), corrects: reading.id }),
    labels,
    done: "Reading corrected.",
  });
}

export function withdraw({ machine, tool }, reading, plant) {
  askAndSend(plant, commandPath(machine, "withdraw"), {
    title: "Withdraw the reading",
    subject: `${described(machine, tool, reading)}. It will count for nothing.`,
    action: "Withdraw",
    order: () => ({ tool, reading: reading.id }),
    done: "Reading withdrawn.",
  });
}

const described = (machine, tool, { flutes_um, by, time }) =>
  `${machine}, ${tool}: ${flutes(flutes_um)}, by ${by} at ${clockTime(time)}`;

function Flutes({ start }) {
  const [values, setValues] = useState(start);
  const add = useRef();
  useLayoutEffect(() => {
    if (values !== start) add.current.previousSibling.querySelector("input").focus();
  }, [values]);
  return html`
    <div class="flutes">
      ${values.map((value, at) => html`
        <${Field} label="Flute ${at + 1}" name="flute" value=${value} inputmode="decimal" />
      `)}
      <button
        ref=${add}
        type="button"
        hidden=${values.length === MOST_FLUTES}
        onClick=${() => setValues([...values, ""])}
      >
        Add flute
      </button>
    </div>
    <${Choice} legend="Measured in" name="unit" options=${UNITS} chosen="1" />
  `;
}

/** A flute that is left blank is not sent, so the API counts them differently from the form. */
const filled = (form) =>
  form
    .getAll("flute")
    .map((text, at) => ({ text, label: `Flute ${at + 1}` }))
    .filter(({ text }) => text.trim());

const labels = (form) =>
  Object.fromEntries(filled(form).map(({ label }, at) => [`flutes_um.${at}`, label]));

function wearUm(form) {
  if (!filled(form).length) throw new Error("give the wear of at least one flute");
  const inUm = ({ text, label }) => typedNumber(text, label) * form.get("unit");
  return filled(form).map((flute) => Number(inUm(flute).toPrecision(12)));
}
