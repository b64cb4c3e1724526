// Starting, queueing and ending rolls.

import { get, quietly, send } from "./api.js";
import { fill, h, notify, onChange, panel } from "./dom.js";
import { listen } from "./feed.js";
import { rollName, styleName } from "./format.js";
import { ask, button, field, form } from "./forms.js";
import { takeScan } from "./keys.js";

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

export async function rollControls(signal) {
  const number = h("input", { name: "number", maxlength: 200, placeholder: "Scan or type", autofocus: true });
  const style = h("select", { name: "style" });
  const present = h("div.present");
  const actions = h("div.actions");
  const tools = h("div.tools");
  let inUse = "";
  number.value = takeScan();

  async function loadStyles(chosen) {
    const styles = await get("styles");
    fill(
      style,
      styles.length
        ? styles.map(({ name }) => h("option", { value: name }, name))
        : h("option", { value: "" }, "None yet"),
    );
    if (styles.some(({ name }) => name === chosen)) style.value = chosen;
  }

  async function submit(order, pressed) {
    await (pressed.value === "queue" ? send("PUT", "line/queue", order) : send("POST", "line/start", order));
    number.value = "";
    number.focus();
  }

  function askToEnd(id, name) {
    const end = () => send("POST", "line/end").then(() => notify(`Roll ${name} has ended`));
    ask(
      `End roll ${name}?`,
      "End roll",
      () => end().then(() => id && (location.hash = `#/rolls/${id}`)),
      h("p.note", "It is graded and gets its certificate. Cloth that follows is still inspected."),
    );
  }

  const show = onChange(({ id, name, lot, styled, started, queued }) => {
    fill(tools, started && button("End roll", () => askToEnd(id, name), ".operator"));
    fill(
      present,
      h("strong.number", { class: !started && "none", title: name }, started ? name : "No roll started"),
      h(
        "p.note",
        started ? styled + (lot ? ` · lot ${lot}` : "") : id ? `Cloth is kept as ${name}` : "Start one below",
      ),
      queued &&
        h(
          "div.queued",
          h("div", h("p.note", "At the seam: "), h("p", queued.number || "a new roll")),
          button("Seam now", () => send("POST", "line/seam"), ".operator"),
          button("Remove", () => send("DELETE", "line/queue"), ".operator"),
        ),
    );
    // Enter presses the first button, so a stray scan never cuts a running roll short.
    fill(
      actions,
      started
        ? [h("button.primary", { value: "queue" }, "Queue for seam"), h("button", { value: "start" }, "Start now")]
        : [h("button.primary", { value: "start" }, "Start roll"), button("Teach style", () => askToTeach())],
    );
  });

  await loadStyles();
  listen(
    "line",
    (line) => {
      if (!line) return;
      const { state, roll } = line;
      const name = roll ? rollName(roll) : (state.order?.number ?? "");
      show({
        id: state.roll_id,
        name,
        lot: roll?.lot,
        styled: roll ? styleName(roll) : state.style,
        started: !!state.order,
        queued: state.queued,
      });
      if (state.style !== inUse) loadStyles((inUse = state.style)).catch(quietly);
    },
    signal,
  );
  listen("news", ({ kind, text }) => kind === "taught" && loadStyles(text), signal);

  return panel(
    ".controls",
    "Roll",
    tools,
    present,
    form(
      "form.stack.operator",
      submit,
      field("Next roll number", number),
      h("div.pair", field("Style", style), field("Lot", h("input", { name: "lot", maxlength: 200 }))),
      actions,
    ),
  );
}
