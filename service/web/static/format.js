// How numbers, times, classes and verdicts look on every page.

import { h, sentence } from "./dom.js";

const CLASS_COLOURS = new Map([
  ["hole", "#ff6b6b"],
  ["warp line", "#5cc8ff"],
  ["weft line", "#b79cff"],
  ["spot", "#ffd166"],
  ["stain", "#ff9f5a"],
  ["seam", "#e8edf3"],
]);
const OTHER_COLOURS = ["#5eead4", "#f9a8d4", "#bef264", "#93c5fd", "#fcd9a8", "#c4b5fd", "#86efac"];
export const VERDICT_TONES = { pass: "good", fail: "bad", incomplete: "warn" };

// Made once: toLocaleString builds one for each call, which is most of the time that a long table takes.
const NUMBERS = [0, 1, 2].map(
  (digits) => new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }),
);
const MOMENTS = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

export const number = (value, digits = 0) => NUMBERS[digits].format(value);
export const moment = (seconds) => MOMENTS.format(seconds * 1000);
export const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString([], { timeStyle: "short", hourCycle: "h23" });
export const size = (defect) => `${number(defect.length_mm)} × ${number(defect.width_mm)} mm`;
export const label = (defect) => (defect.number < 0 ? `A${-defect.number}` : `${defect.number}`);
export const rollName = (roll) => (roll.run > 1 ? `${roll.number} (run ${roll.run})` : roll.number);
export const styleName = (roll) => (roll.style ? `${roll.style}, version ${roll.style_version}` : "None");
export const chip = (text, tone) => h("span.chip", { "data-tone": tone }, text);
export const verdict = (name) => chip(sentence(name), VERDICT_TONES[name]);
export const rollVerdict = (roll) =>
  roll.state === "ended" ? verdict(roll.verdict) : chip(sentence(roll.state), "info");

export function rate(grade) {
  const what = grade.scheme === "four-point" ? "points" : "majors";
  return `${number(grade.points_per_100, 1)} ${what} per 100 ${grade.units === "metric" ? "m²" : "yd²"}`;
}

export function colour(name) {
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 0);
  return CLASS_COLOURS.get(name) ?? OTHER_COLOURS[hash % OTHER_COLOURS.length];
}

export const className = (name) =>
  h("span.class", { title: name }, h("i", { style: { background: colour(name) } }), h("span", name));
