// The console uses the documented API and nothing else.

const PLAIN_WORDS = [
  [/^Input should be less than or equal to/, "must be at most"],
  [/^Input should be greater than or equal to/, "must be at least"],
  [/^Input should be greater than/, "must be more than"],
  [/^Input should be a (valid|finite) number.*/, "must be a number"],
  [/^Input should be a valid integer.*/, "must be a whole number"],
  [/^(Field required|String should have at least 1 character)/, "must be filled in"],
  [/^String should have/, "must have"],
  [/^Input should/, "must"],
  [/^Value error,/, "is not right:"],
];

/** The daemon said no, or nothing. `field` names the value that it found fault with, if it was one. */
export class Refusal extends Error {
  constructor(detail, status = 0) {
    super(detail);
    this.status = status;
    const [, field = "", fault] = (status === 422 && /^(\w+): (.*)/s.exec(detail)) || [];
    this.field = field;
    this.fault = field && PLAIN_WORDS.reduce((text, [jargon, plain]) => text.replace(jargon, plain), fault);
    this.message = this.about(field.replace(/_(mm|m)$/, " ($1)").replaceAll("_", " "));
  }

  /** The message, calling the field by its `label`. */
  about(label) {
    return this.field && label ? `${label} ${this.fault}` : this.message;
  }
}

export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  return `/api/${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

const asJson = (response) => (response.status === 204 ? null : response.json());

async function call(address, options = {}, read = asJson) {
  let response;
  try {
    response = await fetch(address, { signal: AbortSignal.timeout(20000), ...options });
    if (response.ok) return await read(response);
  } catch {
    throw new Refusal("the inspection service does not answer");
  }
  if (response.status === 401 && address !== url("session")) location.reload();
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Refusal(problem.detail, response.status);
}

export const get = (path, query) => call(url(path, query));
export const bitmap = async (path, query) => createImageBitmap(await call(url(path, query), {}, (got) => got.blob()));

export async function send(method, path, body, query) {
  const content = body && { headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  return call(url(path, query), { method, ...content });
}

export async function sendFile(method, path, body) {
  return call(url(path), { method, headers: { "content-type": "text/csv" }, body });
}

/** Wraps `load` so that calls never overlap: those made meanwhile become one more, with the last arguments. */
export function oneAtATime(load) {
  let busy = false;
  let next = null;
  return async (...values) => {
    next = values;
    if (busy) return;
    busy = true;
    try {
      while (next) {
        const now = next;
        next = null;
        await load(...now);
      }
    } finally {
      busy = false;
    }
  };
}

/** For work in the background: the banner already tells of a lost daemon. */
export function quietly(error) {
  if (!(error instanceof Refusal)) throw error;
}
