// The one reader of scans. It tells a barcode reader's keys from a person's, wherever the focus is.
//
// Keys go into a focused field as they come, since a scan is known only at its end. The field is then put back.

import { discard } from "./dom.js";

const FAST_MS = 50; // a reader types faster than this, and a person cannot keep it up
const HOLD_MS = 80; // for which a key outside a field waits, in case it begins a scan
const HICCUP_MS = 250; // a wireless reader or a busy computer may pause for so long within a scan
const FIELDS = "select, textarea, input:not([type=range], [type=checkbox], [type=radio])";

let run = []; // the characters since the last long pause, each {key, at, field, before}
let held = []; // those of them that were typed outside a field, and have not been passed on
let timer = 0;
let scannedAt = -Infinity;
let waitingScan = "";
let hearKey = null;
let hearScan = null;

const gaps = (keys) => keys.slice(1).map((key, index) => key.at - keys[index].at);
const isFast = (gap) => gap < FAST_MS;
const looksScanned = (keys) => keys.length >= 3 && 3 * gaps(keys).filter(isFast).length >= 2 * (keys.length - 1);

/** The keys of the scan that ends at this time, less whatever a person typed just before it. */
function scanEndingAt(at) {
  const keys = [...run, { at }];
  const first = gaps(keys).findIndex(isFast);
  const scan = first > 1 ? keys.slice(first) : keys;
  const sure = first > 1 ? scan.length > 3 && gaps(scan).every(isFast) : looksScanned(scan);
  return sure && at - run.at(-1).at < HICCUP_MS ? scan.slice(0, -1) : null;
}

function putBack(keys) {
  const earliest = new Map(keys.toReversed().map(({ field, before }) => [field, before]));
  for (const [field, before] of earliest) {
    if (!field) continue;
    field.value = before;
    field.dispatchEvent(new Event("input", { bubbles: true }));
  }
}

/** Only a whole scan on the live page acts by itself. Any other waits in the number's field for Enter. */
function takeAsScan(keys, ended) {
  const text = keys.map(({ key }) => key).join("");
  const dialog = document.querySelector("dialog[open]");
  const own = dialog?.querySelector("[name=number]");
  [run, held] = [[], []];
  putBack(keys);
  if (document.body.dataset.role !== "operator") return;
  if (own) {
    own.value = text.trim();
    return own.focus();
  }
  dialog?.close();
  if (hearScan) return hearScan(text.trim(), ended && !dialog);
  waitingScan = text.trim();
  location.hash = "#/live";
}

function passOnHeld() {
  clearTimeout(timer);
  if (looksScanned(held)) return takeAsScan(held, false);
  for (const { key } of held.splice(0)) hearKey?.(key.toUpperCase());
}

function note(key, at) {
  const field = document.activeElement.closest(FIELDS);
  const last = run.at(-1);
  if (last && (at - last.at > HICCUP_MS || (last.field?.isConnected && last.field !== field))) run = [];
  run.push({ key, at, field, before: field?.value });
}

function readCharacter(event) {
  const { key, target, timeStamp } = event;
  const inBurst = run.length > 0 && timeStamp - run.at(-1).at < HOLD_MS;
  if (key === " " && !target.matches("input, textarea")) {
    if (!inBurst) return;
    event.preventDefault(); // it would press a button, or open a list
  }
  const loose = !target.closest(FIELDS) && !document.querySelector("dialog[open]");
  if (loose && hearScan) document.querySelector("[name=number]").focus();
  note(key, timeStamp);
  if (!loose || hearScan) return;
  event.preventDefault();
  held.push(run.at(-1));
  clearTimeout(timer);
  timer = setTimeout(passOnHeld, held.length > 1 ? HICCUP_MS : HOLD_MS);
}

function readEnd(event) {
  const scan = scanEndingAt(event.timeStamp);
  if (scan || (!run.length && event.timeStamp - scannedAt < HOLD_MS)) {
    discard(event);
    scannedAt = event.timeStamp;
  }
  if (scan) takeAsScan(scan, true);
  else endRun();
}

function endRun() {
  passOnHeld();
  run = [];
}

function readKey(event) {
  const { key, target, repeat, ctrlKey, metaKey, altKey } = event;
  const command = (ctrlKey || metaKey || altKey) && !event.getModifierState("AltGraph");
  // A reader sends CR as Enter or Ctrl+M, and LF as Enter or Ctrl+J.
  if (key === "Enter" || key === "Tab" || (ctrlKey && /^[jm]$/i.test(key))) readEnd(event);
  else if (command || !key) return;
  else if (key.length === 1) repeat || readCharacter(event);
  else if (/^(Arrow|Backspace|Delete|Escape|Home|End)/.test(key)) {
    endRun();
    if (!key.startsWith("Arrow") || !hearKey || target.closest("input, select, dialog")) return;
    event.preventDefault();
    hearKey(key.toUpperCase());
  }
}

/** A character that the keyboard has no key for comes without a key press. */
function readComposed({ data, timeStamp }) {
  if (data?.length === 1 && data > "~" && run.at(-1)?.key !== data) note(data, timeStamp);
}

export function startReading() {
  addEventListener("keydown", readKey, true);
  addEventListener("beforeinput", readComposed, true);
  addEventListener("pointerdown", endRun, true);
}

/** Hear a person's characters and arrow keys outside any field, in order and in upper case, until `signal` aborts. */
export function onKey(hear, signal) {
  if (signal.aborted) return;
  hearKey = hear;
  signal.addEventListener("abort", () => (hearKey = null));
}

/** For the page that has the number's field: hear each scan, and whether to act on it, until `signal` aborts. */
export function onScan(hear, signal) {
  if (signal.aborted) return;
  hearScan = hear;
  signal.addEventListener("abort", () => (hearScan = null));
  if (waitingScan) hear(waitingScan, false);
  waitingScan = "";
}
