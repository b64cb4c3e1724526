// Tells a person's keys from a barcode reader's, so that a scan never acts as a row of review keys.

const PAUSE_MS = 50; // a reader types faster than this, and a person cannot keep it up
const SHORTEST_SCAN = 3;

const presses = new EventTarget();
let burst = [];
let timer = 0;
let scanned = "";

function settle() {
  const events = burst;
  burst = [];
  const text = events.map(({ key }) => (key.length === 1 ? key : "")).join("");
  if (
    events.length >= SHORTEST_SCAN &&
    text &&
    events.at(-1).timeStamp - events[0].timeStamp < PAUSE_MS * events.length
  ) {
    scanned = text;
    location.hash = "#/live";
  } else {
    for (const { key } of events) presses.dispatchEvent(new CustomEvent("key", { detail: key.toUpperCase() }));
  }
}

addEventListener("keydown", (event) => {
  const { key, target, repeat, ctrlKey, metaKey, altKey } = event;
  if (repeat || ctrlKey || metaKey || altKey || target.closest("input, dialog")) return;
  if (!/^\S$/.test(key) && !(burst.length && (key === "Enter" || key === " "))) return;
  if (document.body.dataset.page === "live") return document.querySelector("[name=number]")?.focus();
  event.preventDefault();
  burst.push(event);
  clearTimeout(timer);
  timer = setTimeout(settle, PAUSE_MS);
});

/** Hear each character that a person types outside a field, in upper case, until `signal` aborts. */
export function onKey(hear, signal) {
  presses.addEventListener("key", ({ detail }) => hear(detail), { signal });
}

/** What was scanned on another page, once. */
export function takeScan() {
  const text = scanned;
  scanned = "";
  return text;
}
