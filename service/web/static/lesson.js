// Teaching a style from the passing cloth: asking for it, and the bar that shows how far it is.

import { send } from "./api.js";
import { fill, h, notify, onChange } from "./dom.js";
import { listen } from "./feed.js";
import { ask, button, field } from "./forms.js";

const CANCELLED = "the lesson was cancelled";

export function askToTeach(name = "") {
  const teach = ({ style, length_m }) => send("POST", "line/teach", { style, length_m: Number(length_m) });
  ask(
    "Teach a style",
    "Teach",
    teach,
    h("p.note", "Run ordinary cloth; a few defects in it do no harm. A name that exists gets a new version."),
    field("Style name", h("input", { name: "style", value: name, required: true, maxlength: 80 })),
    field(
      "Cloth to learn from (m)",
      h("input", { name: "length_m", type: "number", value: 5, min: 0.1, max: 100, step: "any", required: true }),
    ),
  );
}

/** A lesson that fails raises an alarm, so only the other outcomes are told here. */
export function showLessons(place) {
  const progress = h("progress", { "aria-label": "Lesson" });
  const stage = h("span");
  const showBar = onChange((style) => {
    const cancel = button("Cancel lesson", () => send("DELETE", "line/teach", null, { style }), ".operator");
    const text = h("p", h("strong", `Teaching ${style}`), stage);
    fill(place, style !== "" && h("div.bar.lesson", { "data-tone": "info" }, text, progress, cancel));
  });
  listen("line", (line) => {
    const { teaching = "", teaching_share: share = 0, status } = line?.state ?? {};
    const waiting = status === "standing" || status === "no cloth" ? ", waiting for more" : "";
    showBar(teaching);
    fill(stage, share < 1 ? `${Math.floor(100 * share)}% of the cloth seen${waiting}` : "Working out the style…");
    if (share < 1) progress.value = share;
    else progress.removeAttribute("value");
  });
  listen("news", ({ kind, text }) => {
    if (kind === "taught") notify(`Style ${text} is taught`);
    if (kind === "teaching failed" && text === CANCELLED) notify(text, "info");
  });
}
