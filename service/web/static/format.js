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
export const QUALITIES = { first: "First quality", second: "Second quality", reject: "Below second quality" };

// Made once: toLocaleString builds one for each call, which is most of the time that a long table takes.
const NUMBERS = [0, 1, 2].map(
  (digits) => new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }),
);
const MOMENTS = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short", hourCycle: "h23" });

export const number = (value, digits = 0) => NUMBERS[digits].format(value);
export const moment = (seconds) => MOMENTS.format(seconds * 1000);
export const clock = (seconds) => new Date(seconds * 1000).toLocaleTimeString([], { timeStyle: "short", hourCycle: "h23" });
export const label = (defect) => (defect.number < 0 ? `A${-defect.number}` : `${defect.number}`);
export const rollName = (roll) => (roll.run > 1 ? `${roll.number} (run ${roll.run})` : roll.number);
export const styleName = (roll) => (roll.style ? `${roll.style}, version ${roll.style_version}` : "None");
export const chip = (text, tone) => h("span.chip", { "data-tone": tone }, text);
export const verdict = (name) => chip(sentence(name), VERDICT_TONES[name]);
export const rollVerdict = (roll) =>
  roll.state === "ended" ? verdict(roll.verdict) : chip(sentence(roll.state), "info");
export const counted = (count, what) => `${number(count)} ${what}${count === 1 ? "" : "s"}`;
export const qualityChip = (grade) =>
  grade.quality ? chip(QUALITIES[grade.quality], VERDICT_TONES[grade.verdict]) : verdict(grade.verdict);
export const rollerNames = (rollers) =>
  rollers.map(({ name, loom }) => (loom ? `${name} of loom ${loom}` : name)).join(" or ") || "No listed roller";

const UNITS = {
  metric: { lengthUnit: "m", sizeUnit: "mm", metres: 1, mm: 1, sizeDigits: 0, smallSize: 10 },
  imperial: { lengthUnit: "yd", sizeUnit: "in", metres: 0.9144, mm: 25.4, sizeDigits: 2, smallSize: 0.5 },
};

/** How a roll's rules speak. It takes a header, a grade or a map; the API's figures are always metric. */
export function terms({ units = "metric", scheme = "four-point" } = {}) {
  const { lengthUnit, sizeUnit, metres, mm, sizeDigits } = UNITS[units];
  const side = (millimetres) => number(millimetres / mm, sizeDigits);
  const things = scheme === "four-point" ? "points" : "majors";
  return {
    ...UNITS[units],
    units,
    counted: things,
    penalty: scheme === "four-point" ? "Points" : "Rank",
    per100: `${sentence(things)} / 100 ${lengthUnit}²`,
    inLengthUnits: (length) => length / metres,
    length: (length, digits = 2) => `${number(length / metres, digits)} ${lengthUnit}`,
    across: (millimetres) => `${side(millimetres)} ${sizeUnit}`,
    size: (defect) => `${side(defect.length_mm)} × ${side(defect.width_mm)} ${sizeUnit}`,
  };
}

/** Of a grade, or of a header, which knows no minors. */
export function rate(grade) {
  const { counted, lengthUnit } = terms(grade);
  const minors = grade.minors == null ? "" : ` and ${number(grade.minors_per_100, 1)} minors`;
  return `${number(grade.points_per_100, 1)} ${counted}${minors} per 100 ${lengthUnit}²`;
}

/** The least of 1, 2, 5, 10, 20 and so on, or of their tenths, that is not below `rough`. */
export function roundStep(rough) {
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
}

export function colour(spelling) {
  const name = spelling.toLowerCase();
  const hash = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 9973, 0);
  return CLASS_COLOURS.get(name) ?? OTHER_COLOURS[hash % OTHER_COLOURS.length];
}

export const className = (name) =>
  h("span.class", { title: name }, h("i", { style: { background: colour(name) } }), h("span", name));
