// The review page's two forms: another class, and a missed defect.

import { send } from "./api.js";
import { fill, h } from "./dom.js";
import { label } from "./format.js";
import { ask, field } from "./forms.js";

export const CLASS_KEYS = 9;
const OWN_KEYS = [7, 8, 9]; // the others are the plain names'

const classField = (classes) => [
  field("Class", h("input", { name: "class", list: "classes", required: true, maxlength: 80 })),
  h(
    "datalist",
    { id: "classes" },
    classes.map((name) => h("option", { value: name })),
  ),
];

/** It opens at once, so that no letter of the class acts as a key, and stays with the defect that it opened for. */
export function askForClass(reviewer, classes) {
  const [shown, subject] = [reviewer.shown(), h("p.note")];
  shown.then((defect) => fill(subject, defect ? `Defect ${label(defect)} is now: ${defect.class}` : "None is chosen"));
  const keys = OWN_KEYS.map((key) => h("option", { value: key }, `${key}, in place of ${classes[key - 1]}`));
  async function reclassify({ class: name, key }) {
    const defect = await shown;
    if (defect) await reviewer.judge("confirmed", name, defect);
    if (key) await send("PUT", "classes/key", { class: name, key: Number(key) });
  }
  ask(
    "Put it in another class",
    "Reclassify",
    reclassify,
    subject,
    classField(classes),
    classes.length >= CLASS_KEYS &&
      field("Give it a key", h("select", { name: "key" }, h("option", { value: "" }, "No change"), keys)),
  );
}

/** Its figures are in the units of the roll's rules. `place` is where the map was clicked. */
export function askToAdd(reviewer, classes, words, place) {
  const { lengthUnit, sizeUnit, metres, mm, sizeDigits, smallSize } = words;
  const measure = (text, name, value) =>
    field(text, h("input", { name, value, type: "number", min: 0, step: "any", required: true }));
  const add = (typed) =>
    reviewer.add({
      class: typed.class,
      position_m: typed.position_m * metres,
      ...Object.fromEntries(["across_mm", "length_mm", "width_mm"].map((name) => [name, typed[name] * mm])),
    });
  ask(
    "Add a missed defect",
    "Add",
    add,
    classField(classes),
    h(
      "div.pair",
      measure(`Position (${lengthUnit})`, "position_m", place && (place.position_m / metres).toFixed(2)),
      measure(`Across (${sizeUnit})`, "across_mm", place && (place.across_mm / mm).toFixed(sizeDigits)),
    ),
    h(
      "div.pair",
      measure(`Length (${sizeUnit})`, "length_mm", smallSize),
      measure(`Width (${sizeUnit})`, "width_mm", smallSize),
    ),
  );
}
