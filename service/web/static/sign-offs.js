// What a person answers for by name: closing a gap, and the reviews to which a roll owes its grade.

import { send } from "./api.js";
import { empty, h, sentence, table } from "./dom.js";
import { chip, counted, moment } from "./format.js";
import { ask, button, field } from "./forms.js";

const MOST_GAPS = 200;
const OUTCOMES = [
  ["inspected by hand", "Inspected by hand"],
  ["cut out", "Cut out"],
];

const signature = ({ name, time }) => [name, time && moment(Date.parse(time) / 1000)].filter(Boolean).join(", ");

/** With logins, the daemon takes the login's name. */
const nameField = () =>
  !document.body.dataset.login &&
  field("Your name, for the certificate", h("input", { name: "name", required: true, maxlength: 200 }));

function askToClose(id, gaps, done) {
  const [{ closure, place }] = gaps;
  const options = [...OUTCOMES, ...(closure ? [["", "Open again"]] : [])];
  const close = ({ closed, ...rest }) =>
    send("PATCH", `rolls/${id}/gaps`, {
      ...rest,
      closed: closed || null,
      gaps: gaps.map((gap) => gap.place),
      seen_ends_m: gaps.map((gap) => gap.end_m),
    }).then(done);
  const option = ([value, label]) =>
    h("label.check", h("input", { type: "radio", name: "closed", value, required: true }), label);
  ask(
    gaps.length > 1 ? `Close ${gaps.length} gaps` : `Gap ${place}`,
    "Save",
    close,
    closure && h("p.note", `${sentence(closure.closed)}: ${signature(closure)}`),
    options.map(option),
    h("p.note", "Add any defect that you found there in Review."),
    nameField(),
    field("Note", h("input", { name: "note", maxlength: 200, value: closure?.note })),
  );
}

/** The table of a roll's gaps, and the button that closes all the open ones in it. */
export function gapList(id, all, words, done) {
  const numbered = all.map((gap, at) => ({ ...gap, place: at + 1 }));
  // Where not all fit, the open ones come first, so that each can be reached.
  const gaps = all.length > MOST_GAPS ? numbered.sort((a, b) => !b.closure - !a.closure).slice(0, MOST_GAPS) : numbered;
  const open = gaps.filter((gap) => !gap.closure);
  const cause = ({ cause, closure }) =>
    closure ? h("span", { title: signature(closure) }, chip(sentence(closure.closed), "good")) : sentence(cause);
  const columns = [
    ["From", (gap) => words.length(gap.start_m), "number"],
    ["Length", (gap) => (gap.length_known ? words.length(gap.end_m - gap.start_m) : "unknown"), "number"],
    ["Cause", cause, "wide"],
    ["", (gap) => button(gap.closure ? "Change" : "Close", () => askToClose(id, [gap], done), ".operator")],
  ];
  return {
    list: gaps.length ? table(columns, gaps) : empty("No gaps"),
    tool: open.length > 1 && button(`Close ${open.length}`, () => askToClose(id, open, done), ".operator"),
  };
}

/** Says who overruled the machine, and asks for a name while one is missing. */
export function overruled(id, overrides, done) {
  if (!overrides.length) return null;
  const count = counted(overrides.length, "review");
  if (overrides.every(({ name }) => name)) {
    const names = new Set(overrides.map(({ name }) => name));
    return h("span.note", `Rests on ${count} by ${[...names].join(", ")}`);
  }
  const sign = () =>
    ask(
      `The grade rests on ${count}`,
      "Sign",
      (values) => send("POST", `rolls/${id}/sign`, values).then(done),
      h("p.note", "By the machine's verdicts this roll would be of a lower quality. The certificate says so."),
      nameField(),
    );
  return h("span.tools", chip(`${count} unsigned`, "warn"), button("Sign", sign, ".operator"));
}
