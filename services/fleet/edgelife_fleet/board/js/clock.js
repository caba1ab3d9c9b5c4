// The plant's time. A tablet's own clock and time zone may be anything.

let aheadMs = 0;
let heard;
let formats = formatsIn("UTC");

function formatsIn(timeZone) {
  const format = (parts, locale = "en-GB") =>
    new Intl.DateTimeFormat(locale, { timeZone, ...parts });
  return {
    timeZone,
    time: format({ hour: "2-digit", minute: "2-digit" }),
    day: format({ day: "numeric", month: "short" }),
    // Swedish writes dates as ISO 8601 does.
    iso: format({ dateStyle: "short", timeStyle: "short" }, "sv-SE"),
  };
}

export function setClock(plant) {
  if (plant.now === heard) return;
  heard = plant.now;
  aheadMs = Date.parse(plant.now) - Date.now();
  if (formats.timeZone !== plant.timezone) formats = formatsIn(plant.timezone);
}

export const now = () => Date.now() + aheadMs;
export const secondsSince = (time) => Math.max(0, (now() - new Date(time)) / 1000);

/** "2027-03-03T14:05", as a field for a date and time holds it. */
export const fieldTime = (time) => formats.iso.format(new Date(time)).replace(" ", "T");

export const dayAndTime = (time) =>
  `${formats.day.format(new Date(time))} ${formats.time.format(new Date(time))}`;

/** "14:05" today, and "3 Mar 14:05" on any other day. */
export function clockTime(time) {
  const today = fieldTime(time).slice(0, 10) === fieldTime(now()).slice(0, 10);
  return today ? formats.time.format(new Date(time)) : dayAndTime(time);
}
