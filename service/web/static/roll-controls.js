// The roll that is running and those that wait for their seams. Each command names the roll that was shown.

import { Refusal, send } from "./api.js";
import { fill, h, notify, onChange, panel } from "./dom.js";
import { listen } from "./feed.js";
import { rollName, styleName } from "./format.js";
import { ask, button } from "./forms.js";
import { nextRollForm } from "./next-roll.js";
import { originParts } from "./origin.js";

const SETTLING_MS = 1500; // after a roll has left the queue, a press was meant for that one, and not for the next

const details = (style, order) =>
  [style || "Style in use", order.lot && `lot ${order.lot}`, ...originParts(order)].filter(Boolean).join(" · ");

function askToEnd(id, name, isRunning) {
  async function end() {
    if (id === null && !isRunning()) throw new Refusal("that roll has ended already"); // unstored, it has no id yet
    await send("POST", "line/end", { roll_id: id });
    notify(`Roll ${name} has ended`);
    if (id !== null) location.hash = `#/rolls/${id}`;
  }
  ask(
    `End roll ${name}?`,
    "End roll",
    end,
    h("p.note", "It is graded and gets its certificate. Cloth that follows is still inspected."),
  );
}

function queueList() {
  const list = h("ol.queued", { "aria-label": "Queued rolls" });
  const tools = h("div.tools");
  let shown = [];
  let timer = 0;

  function draw(settling) {
    const command = (label, attributes, action) =>
      Object.assign(
        button(label, () => settling || action(), ".operator"),
        { ariaDisabled: settling, ...attributes },
      );
    const row = ({ number, style, lot, order }, index) =>
      h(
        "li",
        h(
          "div",
          h("p", h("span.note", index ? "Then: " : "At the seam: "), h("strong", number || "a roll with no number")),
          h("p.note", details(style, { lot, order })),
        ),
        command("✕", { ariaLabel: `Remove ${number}`, title: "Remove from the queue" }, () =>
          send("DELETE", `line/queue?${new URLSearchParams({ number })}`),
        ),
      );
    const [next] = shown;
    fill(list, shown.map(row));
    fill(tools, next && command("Seam now", {}, () => send("POST", "line/seam", { number: next.number })));
  }

  const show = onChange((queue) => {
    const moved = shown.some(({ number }, index) => queue[index] && queue[index].number !== number);
    const shortened = queue.length > 0 && queue.length < shown.length;
    shown = queue;
    clearTimeout(timer);
    draw(moved || shortened);
    if (moved || shortened) timer = setTimeout(draw, SETTLING_MS, false);
  });
  return { list, tools, show };
}

export async function rollControls(signal) {
  const nextRoll = await nextRollForm(signal);
  const queue = queueList();
  const running = h("div.running");
  const tools = h("div.tools");
  let runningName = "";

  const show = onChange(({ id, name, order, style, started }) => {
    runningName = started ? name : "";
    fill(tools, started && button("End roll", () => askToEnd(id, name, () => runningName === name), ".operator"));
    fill(
      running,
      h("strong.number", { class: !started && "none" }, started ? name : "No roll started"),
      h("p.note", started ? details(style, order) : id ? `Cloth is kept as ${name}` : "Start one below"),
    );
  });
  listen(
    "line",
    (line) => {
      if (!line) return;
      const { state, roll } = line;
      show({
        id: state.roll_id,
        name: roll ? rollName(roll) : (state.order?.number ?? ""),
        order: state.order,
        style: roll ? styleName(roll) : state.style,
        started: state.order !== null,
      });
      queue.show(state.queue);
    },
    signal,
  );

  return panel(".controls", "Roll", [queue.tools, tools], h("div.present", running, queue.list), nextRoll);
}
