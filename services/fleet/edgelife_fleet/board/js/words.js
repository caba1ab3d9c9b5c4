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

export const ALARM_KINDS = {
  breakage: "Breakage",
  change_now: "Change now",
  change_soon: "Change soon",
  edge_changed: "Edge changed?",
  not_ageing: "Not ageing",
  sensor_fault: "Sensor fault",
  machine_silent: "Machine silent",
  second_daq: "Two daq services",
};

export const reason = (name) => REASONS[name] ?? "Not given";
export const spoken = (name) => sentence(name.replaceAll("_", " "));
export const eventKind = (kind) => ALARM_KINDS[kind] ?? spoken(kind);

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
export const flutes = (wearUm) => `${wearUm.map(Math.round).join(" / ")} µm`;
export const atLeast = (known, text) => (known ? text : `≥ ${text}`);

export function timeUnit(seconds) {
  if (seconds < 120) return { name: "s", seconds: 1 };
  return seconds < 7200 ? { name: "min", seconds: 60 } : { name: "h", seconds: 3600 };
}

/** As Python rounds, which takes an exact half to the even digit. */
function rounded(number, digits) {
  const twice = number * 2 ** (digits + 1);
  const isHalf = Number.isInteger(twice) && twice % 2 === 1;
  const scale = 10 ** digits;
  return (isHalf ? (2 * Math.round((number * scale) / 2)) / scale : number).toFixed(digits);
}

/** Word for word what `edgelife.units.spoken_duration` says, as in an alarm's text. */
export function duration(seconds) {
  if (seconds < 120) return `${rounded(seconds, 0)} s`;
  if (seconds < 600) return `${Number(rounded(seconds / 60, 1))} min`;
  return seconds < 7200 ? `${rounded(seconds / 60, 0)} min` : `${rounded(seconds / 3600, 1)} h`;
}

/** Empty if the bounds read alike. */
export const between = (low, high) => (low === high ? "" : `${low} to ${high}`);
export const bracketed = (text) => text && ` (${text})`;

/** Such as `{amount: "14 min", range: "9 to 20"}`. */
export function timeLeft({ likely, low, high }) {
  const alike = [low, high].every((bound) => timeUnit(bound).name === timeUnit(likely).name);
  const bounds = [low, high].map(duration).map((text) => (alike ? text.split(" ")[0] : text));
  return { amount: duration(likely), range: between(...bounds) };
}

/** In parts if they are counted, and otherwise in cutting time; null if nothing is known. */
export function whatIsLeft({ parts, rul_s }) {
  if (!parts) return rul_s && timeLeft(rul_s);
  const [likely, low, high] = [parts.likely, parts.low, parts.high].map(Math.floor);
  const amount = likely || !parts.likely ? plural(likely, "part") : "< 1 part";
  return { amount, range: between(count(low), count(high)) };
}

/** Of money, with no currency. */
export function amount(value) {
  if (value == null) return null;
  const digits = Math.abs(value) < 100 ? 2 : 0;
  return value.toLocaleString("en-GB", {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
  });
}
