// The console uses the documented API and nothing else.

export class Refusal extends Error {}

export function url(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  return `/api/${path}${given.length ? `?${new URLSearchParams(given)}` : ""}`;
}

async function call(address, options = {}) {
  let response;
  try {
    response = await fetch(address, { signal: AbortSignal.timeout(20000), ...options });
  } catch {
    throw new Refusal("the daemon does not answer");
  }
  if (response.ok) return response;
  if (response.status === 401 && address !== url("session")) location.reload();
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Refusal(problem.detail);
}

export const get = async (path, query) => (await call(url(path, query))).json();
export const bitmap = async (path, query) => createImageBitmap(await (await call(url(path, query))).blob());

export async function send(method, path, body) {
  const content = body && { headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await call(url(path), { method, ...content });
  return response.status === 204 ? null : response.json();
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
