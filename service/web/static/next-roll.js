// The form that starts or queues a roll. What is in its fields stays there while other pages are looked at.

import { get, quietly, send } from "./api.js";
import { fill, h, notify, onChange, sentence } from "./dom.js";
import { listen } from "./feed.js";
import { button, field, form } from "./forms.js";
import { onScan } from "./keys.js";
import { askToTeach } from "./lesson.js";
import { ORIGIN, askForOrigin, originParts } from "./origin.js";

const SECOND_PRESS_MS = 2000; // so soon after an order, the field is empty because it was cleared
const CONFLICT = 409;
const ORIGIN_NOTE = "They stay for the rolls that follow. What the order list says of a roll comes first.";

// `style` is the operator's choice, until a roll of it runs. With no choice, the last roll's style is offered.
const blank = Object.fromEntries(["number", "lot", "style", ...ORIGIN].map((key) => [key, ""]));
const draft = { ...blank, ...JSON.parse(sessionStorage.getItem("next roll")) };
let lastStyle = "";

function keep(changes) {
  sessionStorage.setItem("next roll", JSON.stringify(Object.assign(draft, changes)));
}

async function styleList(signal) {
  const select = h("select", { name: "style", oninput: () => choose(select.value) });
  const choose = (name) => keep({ style: name === lastStyle ? "" : name });
  let names = [];

  function draw() {
    const shown = [draft.style, lastStyle, select.value].find((name) => names.includes(name));
    const options = names.map((name) => h("option", { value: name, selected: name === shown }, name));
    fill(select, names.length ? options : h("option", { value: "" }, "None yet"));
  }
  async function load() {
    names = (await get("styles")).map(({ name }) => name);
    draw();
  }
  const offer = onChange((name) => (names.includes(name) || !name ? draw() : load().catch(quietly)));

  await load();
  listen("news", ({ kind }) => kind === "taught" && load().catch(quietly), signal);
  function follow({ order, queue, style }) {
    lastStyle = queue.at(-1)?.style || order?.style || lastStyle || style;
    if (order && !queue.length && order.style === draft.style) keep({ style: "" });
    offer(draft.style || lastStyle);
  }
  return { select, follow };
}

export async function nextRollForm(signal) {
  let [{ state }, style] = await Promise.all([get("line"), styleList(signal)]);
  const input = (name, more) =>
    h("input", { name, value: draft[name], maxlength: 200, oninput: (e) => keep({ [name]: e.target.value }), ...more });
  const number = input("number", { placeholder: "Scan or type", autofocus: true });
  const lot = input("lot");
  const actions = h("div.actions");
  let orderedAt = -Infinity;
  let turn = Promise.resolve();

  function setNumber(text) {
    keep({ number: (number.value = text) });
    number.focus();
    number.select();
  }

  async function queue(order) {
    const [running, queued] = [[state.order], state.queue].map((all) => all.some((o) => o?.number === order.number));
    await send("POST", "line/queue", order);
    if (running || queued) notify(`Roll ${order.number} is ${running ? "running" : "queued"} already`, "info");
  }

  /** A roll that is queued starts as it was queued. If another has just been started, this one follows it. */
  async function start(order) {
    const queued = state.queue.find((other) => !order.number || other.number === order.number);
    const running = state.order?.number ?? "";
    await send("POST", "line/start", { ...(queued ?? order), running }).catch((error) => {
      if (error.status !== CONFLICT || running || !order.number) throw error;
      return queue(order);
    });
  }

  /** Orders go one after another, so that a scan which comes before the last one's answer is not lost. */
  function place(text, action) {
    const order = { ...draft, number: text, style: style.select.value, lot: lot.value, list_first: true };
    const done = turn.then(() => action(order)).finally(() => (orderedAt = performance.now()));
    turn = done.catch(() => {});
    return done;
  }

  async function submit(values, pressed) {
    const text = values.number.trim();
    if (!text && performance.now() - orderedAt < SECOND_PRESS_MS) return number.focus();
    await place(text, pressed.value === "queue" ? queue : start);
    if (number.value === values.number) setNumber("");
  }

  function hearScan(text, act) {
    setNumber(act ? "" : text);
    if (!act || !text) return;
    place(text, state.order ? queue : start).catch((error) => {
      if (!number.value) setNumber(text);
      throw error;
    });
  }

  /** A roll with no number takes a press of its button: a stray Enter starts nothing. */
  function onkeydown(event) {
    if (event.key !== "Enter" || number.value.trim() || event.target.matches("button")) return;
    event.preventDefault();
    number.focus();
  }

  // Enter presses the first button, so a stray number never cuts a running roll short.
  const showActions = onChange((started) =>
    fill(
      actions,
      started
        ? [h("button.primary", { value: "queue" }, "Queue for seam"), h("button", { value: "start" }, "Start now")]
        : [h("button.primary", { value: "start" }, "Start roll"), button("Teach style", () => askToTeach())],
    ),
  );
  function follow(line) {
    if (!line) return;
    ({ state } = line);
    showActions(state.order !== null);
    style.follow(state);
  }
  follow({ state });
  listen("line", follow, signal);
  onScan(hearScan, signal);

  const origin = h("p.note.origin");
  const showOrigin = () => fill(origin, sentence(originParts(draft).join(" · ")) || null);
  const more = button("More", () => askForOrigin("The next rolls", ORIGIN_NOTE, draft, (values) => showOrigin(keep(values))));
  showOrigin();
  const fields = [h("div.pair", field("Style", style.select), field("Lot", lot), more), origin];
  const element = form("form.stack.operator", submit, field("Next roll number", number), fields, actions);
  element.addEventListener("keydown", onkeydown);
  return element;
}
