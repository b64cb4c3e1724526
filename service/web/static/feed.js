// The event stream. Silence means that the daemon is lost: a frozen one closes no connection.

import { get, quietly } from "./api.js";
import { sentence } from "./dom.js";

const SILENCE_MS = 2500;
const TONES = { inspecting: "good", standing: "info", "no cloth": "info", starting: "warn", "not inspecting": "bad" };
const HINTS = {
  standing: "The cloth is not moving",
  "no cloth": "Nothing is under the cameras",
  starting: "Not inspecting yet",
};

const events = new EventTarget();
let source = null;
let timer = 0;
let line; // undefined before the first answer, and null while the daemon is lost

function tell(kind, detail) {
  events.dispatchEvent(new CustomEvent(kind, { detail }));
}

function watch() {
  clearTimeout(timer);
  timer = setTimeout(() => {
    tell("line", (line = null));
    get("session").then((session) => session.person || location.reload(), quietly);
    connect();
  }, SILENCE_MS);
}

function connect() {
  source?.close();
  clearTimeout(timer);
  if (document.hidden) return; // a browser gives each host only six connections
  source = new EventSource("/api/events");
  source.addEventListener("news", ({ data }) => tell("news", JSON.parse(data)));
  source.addEventListener("line", ({ data }) => {
    watch();
    tell("line", (line = JSON.parse(data)));
  });
  watch();
}

export function startFeed() {
  document.addEventListener("visibilitychange", connect);
  connect();
}

/** Hear "line" or "news" until `signal` aborts. */
export function listen(kind, hear, signal) {
  if (signal?.aborted) return;
  events.addEventListener(kind, ({ detail }) => hear(detail), { signal });
  if (kind === "line" && line !== undefined) hear(line);
}

/** The one thing to say of the line. */
export function headline(now) {
  if (!now) return { title: "No connection", hint: "This page is not up to date", tone: "bad" };
  const { status, reason, alarms, style } = now.state;
  if (alarms.some((alarm) => alarm.action === "stop")) {
    return { title: "Stop requested", hint: `By an alarm · ${status}`, tone: "bad" };
  }
  return { title: sentence(status), hint: sentence(reason) || HINTS[status] || `Style ${style}`, tone: TONES[status] };
}
