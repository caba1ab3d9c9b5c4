// Talks to the fleet service. The token and the operator's name stay in this browser.

const WAIT_MS = 20_000;

export class Refused extends Error {
  /** `status` is 0 if no answer came. */
  constructor(status, cause) {
    super(cause);
    this.status = status;
  }
}

export const session = {
  get token() {
    return localStorage.getItem("edgelife.token") ?? "";
  },
  set token(token) {
    localStorage.setItem("edgelife.token", token);
  },
  get name() {
    return localStorage.getItem("edgelife.name") ?? "";
  },
  set name(name) {
    localStorage.setItem("edgelife.name", name);
  },
};

export const query = (values) =>
  new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString();

export const read = (path, values = {}, waitMs = 6000) =>
  request(`${path}?${query(values)}`, {}, waitMs);

export const command = (machine, verb, fields) =>
  request(`machines/${machine}/${verb}`, { method: "POST", body: JSON.stringify(fields) }, WAIT_MS);

/** crypto.randomUUID exists only over HTTPS and on localhost. */
export const newCommandId = () =>
  [...crypto.getRandomValues(new Uint32Array(3))].map((word) => word.toString(36)).join("");

async function request(path, options, waitMs) {
  const headers = { "Content-Type": "application/json" };
  if (session.token) headers.Authorization = `Bearer ${session.token}`;
  let reply, body;
  try {
    reply = await fetch(`api/${path}`, {
      ...options,
      headers,
      signal: AbortSignal.timeout(waitMs),
    });
    body = await reply.json();
  } catch {
    throw new Refused(0, "the board's server is not answering");
  }
  if (!reply.ok) throw new Refused(reply.status, body.detail);
  return body;
}

const HISTORY_EVERY_MS = 3000;
const remembered = new Map();

/**
 * The last answer from history, as `{value, error}`, while a newer one is fetched behind it.
 * A slow database thus never holds up the live figures.
 */
export function recall(path, values) {
  const key = `${path}?${query(values)}`;
  if (!remembered.has(key)) remembered.set(key, { dueMs: 0 });
  const entry = remembered.get(key);
  entry.wantedMs = performance.now();
  if (entry.dueMs <= entry.wantedMs) {
    entry.dueMs = Infinity;
    read(path, values, WAIT_MS)
      .then((value) => Object.assign(entry, { value, error: null }))
      .catch((error) => Object.assign(entry, { error }))
      .finally(() => {
        entry.dueMs = performance.now() + HISTORY_EVERY_MS;
        dispatchEvent(new Event("recalled"));
      });
  }
  for (const [other, { wantedMs }] of remembered) {
    if (entry.wantedMs - wantedMs > 60_000) remembered.delete(other);
  }
  return entry;
}
