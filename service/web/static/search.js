// The search box of a page that lists records.

import { h } from "./dom.js";
import { poll } from "./poll.js";

/** Calls `load` now, whenever `query.text` is typed in, and again and again until `signal` aborts. */
export async function searchBox(placeholder, query, load, signal) {
  await load();
  poll(load, signal);
  const oninput = ({ target }) => load(Object.assign(query, { text: target.value.trim(), offset: 0 }));
  const fixed = { type: "search", "aria-label": "Search", maxlength: 200, autofocus: true };
  return h("input", { ...fixed, value: query.text, placeholder, oninput });
}
