// Talks to the fleet service. The token and the operator's name stay in this browser.

const WAIT_MS = 25_000;

export class Refused extends Error {
  /** `status` is 0 if no answer came. `mistakes` names the fields that were wrong. */
  constructor(status, cause, mistakes = []) {
    super(cause);
    Object.assign(this, { status, mistakes });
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

export const post = (path, fields) =>
  request(path, { method: "POST", body: JSON.stringify(fields) });

/** crypto.randomUUID exists only over HTTPS and on localhost. */
export const newCommandId = () =>
  [...crypto.getRandomValues(new Uint32Array(3))].map((word) => word.toString(36)).join("");

/** A bare list whose length is in a header comes back as any other page does: `{total, rows}`. */
export async function request(path, { token = session.token, type, ...options } = {}) {
  const headers = { "Content-Type": type ?? "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  let reply, body;
  try {
    const signal = AbortSignal.timeout(WAIT_MS);
    reply = await fetch(`api/${path}`, { ...options, headers, signal });
    body = await reply.json();
  } catch {
    throw new Refused(0, "the board's server is not answering");
  }
  if (!reply.ok) throw new Refused(reply.status, body.detail, body.mistakes);
  const total = reply.headers.get("X-Total-Count");
  return total ? { total: Number(total), rows: body } : body;
}
