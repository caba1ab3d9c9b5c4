// How figures and states are put to an operator.

export const CONDITIONS = {
  breakage: "Breakage",
  change_now: "Change now",
  change_soon: "Change soon",
  check: "Check",
  good: "Good",
  unknown: "No estimate",
};

export const REASONS = {
  worn: "Worn",
  chipped: "Chipped",
  broken: "Broken",
  scheduled: "Scheduled",
  job_change: "Job change",
};

export const METHODS = {
  none: "Timed only",
  count: "Fixed count",
  load: "Load rise",
  inspection: "Inspections",
  survival: "Past lives",
  model: "Trained model",
};

export const count = (number) => number.toLocaleString("en-GB");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const microns = (wearUm) => `${Math.round(wearUm)} µm`;

export function timeUnit(seconds) {
  if (seconds < 120) return { name: "s", seconds: 1, digits: 0 };
  if (seconds < 7200) return { name: "min", seconds: 60, digits: 0 };
  return { name: "h", seconds: 3600, digits: 1 };
}

const inUnit = (seconds, unit) => (seconds / unit.seconds).toFixed(unit.digits);

export function duration(seconds) {
  const unit = timeUnit(seconds);
  return `${inUnit(seconds, unit)} ${unit.name}`;
}

/** Such as `{amount: "14 min", range: "9 to 20"}`. */
export function timeLeft({ likely, low, high }) {
  const unit = timeUnit(likely);
  const alike = [low, high].every((bound) => timeUnit(bound).name === unit.name);
  const bounds = [low, high].map((bound) => (alike ? inUnit(bound, unit) : duration(bound)));
  return { amount: duration(likely), range: bounds.join(" to ") };
}

/** In parts if they are counted, and otherwise in cutting time; null if nothing is known. */
export function whatIsLeft({ parts, rul_s }) {
  if (!parts) return rul_s && timeLeft(rul_s);
  const [likely, low, high] = [parts.likely, parts.low, parts.high].map(Math.floor);
  const amount = likely || !rul_s.likely ? plural(likely, "part") : "< 1 part";
  return { amount, range: `${count(low)} to ${count(high)}` };
}
