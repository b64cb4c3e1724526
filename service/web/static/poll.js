// Keeps a page up to date with what other screens do, which makes no event.

import { get, quietly } from "./api.js";

const REST_MS = 700;
const REST_PER_WORK = 4; // so that a long roll does not keep the daemon busy

/** Does `work` again and again while the page is in view, until `signal` aborts. */
export async function poll(work, signal) {
  for (let took = 0; ; ) {
    await new Promise((wake) => setTimeout(wake, Math.max(REST_MS, REST_PER_WORK * took)));
    if (signal.aborted) return;
    const began = performance.now();
    // Nothing is redrawn under a finger.
    if (!document.hidden && !document.querySelector(":active")) await work().catch(quietly);
    took = Math.min(performance.now() - began, 1000);
  }
}

/** Calls `reload` whenever the roll has changed, and again if that gives false. */
export function watchRoll(header, reload, signal) {
  let known = JSON.stringify(header);
  poll(async () => {
    const now = JSON.stringify(await get(`rolls/${header.id}/header`));
    if (now !== known && (await reload()) !== false) known = now;
  }, signal);
}
