// A roll's order, customer, loom and shift.

import { h, sentence } from "./dom.js";
import { ask, field } from "./forms.js";

export const ORIGIN = ["order", "customer", "loom", "shift"];

/** Such as ["order 4711", "loom 12"]. */
export const originParts = (roll) => ORIGIN.filter((key) => roll?.[key]).map((key) => `${key} ${roll[key]}`);

/** `save` gets those that were changed. */
export function askForOrigin(title, note, known, save) {
  const changed = (values) => Object.fromEntries(Object.entries(values).filter(([key, text]) => text !== known[key]));
  ask(
    title,
    "Save",
    (values) => save(changed(values)),
    ORIGIN.map((name) => field(sentence(name), h("input", { name, value: known[name], maxlength: 200 }))),
    h("p.note", note),
  );
}
