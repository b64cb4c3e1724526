// The rewinding table of an accepted plan: on paper, as CSV, and for the PLC.

import { send, url } from "./api.js";
import { h, notify } from "./dom.js";
import { counted } from "./format.js";
import { ask, button, field } from "./forms.js";

const ENDS = { start: "The end that was inspected first", end: "The end that was inspected last" };
const MENDING = { 1: "Every defect", 2: "2 points or more", 3: "3 points or more", 4: "4 points", 5: "None" };

const select = (name, options) =>
  h(
    "select",
    { name },
    Object.entries(options).map(([value, text]) => h("option", { value }, text)),
  );

export function askToRewind(id, started) {
  const [end, mending] = [select("begin_at", ENDS), select("mend_from", MENDING)];
  const chosen = () => ({ begin_at: end.value, mend_from: +mending.value });
  const links = ["pdf", "csv"].map((format) => {
    const link = h("a.button", { download: true }, `Download ${format.toUpperCase()}`);
    const point = () => (link.href = url(`rolls/${id}/cut-plan/table`, { format, ...chosen() }));
    for (const control of [end, mending]) control.addEventListener("change", point);
    point();
    return link;
  });
  async function start() {
    const { next_stop: stop } = await send("PUT", "rewinding", { roll_id: id, ...chosen() });
    notify(stop ? `the PLC has ${counted(stop.left, "stop")}` : "there is nowhere to stop");
    started(stop);
  }
  const parts = [field("Begin at", end), field("Stop to mend", mending), h("div.pair", links)];
  ask("Rewinding table", "Send to the PLC", start, parts);
}

export function nextStop(stop, words, changed) {
  const done = async () => changed((await send("POST", "rewinding/done", { number: stop.number })).next_stop);
  return [
    h("span", `Stop ${stop.number}: ${stop.kind} at ${words.length(stop.at_m)}, ${stop.left - 1} more`),
    button("Done", done, ".operator"),
    button("End rewinding", () => send("DELETE", "rewinding").then(() => changed(null)), ".operator"),
  ];
}
