// The plant's time. A tablet's own clock and time zone may be anything.

let aheadMs = 0;
let formats = formatsIn("UTC");

function formatsIn(timeZone) {
  const format = (parts) => new Intl.DateTimeFormat("en-GB", { timeZone, ...parts });
  return {
    timeZone,
    time: format({ hour: "2-digit", minute: "2-digit" }),
    day: format({ day: "numeric", month: "short" }),
  };
}

export function setClock(plant) {
  aheadMs = Date.parse(plant.now) - Date.now();
  if (formats.timeZone !== plant.timezone) formats = formatsIn(plant.timezone);
}

export const now = () => Date.now() + aheadMs;
export const secondsSince = (time) => Math.max(0, (now() - new Date(time)) / 1000);

/** "14:05" today, and "3 Mar 14:05" on any other day. */
export function clockTime(time) {
  const date = new Date(time);
  const day = formats.day.format(date);
  return `${day === formats.day.format(now()) ? "" : `${day} `}${formats.time.format(date)}`;
}
