// Review by keyboard, worst first.

import { get, oneAtATime, quietly, send } from "./api.js";
import { empty, facts, fill, h, panel, sentence, table } from "./dom.js";
import { listen } from "./feed.js";
import { chip, className, label, number, rate, rollName, size, verdict } from "./format.js";
import { ask, button, field } from "./forms.js";
import { onKey } from "./keys.js";
import { defectMap } from "./map.js";
import { markedPicture } from "./picture.js";

const PAGE = 50;
const MOST_AT_ONCE = 1000;
const NEWS_MS = 1000;
const reviewed = ({ review, harmless }) =>
  review ? chip(sentence(review), review === "confirmed" ? "good" : "") : harmless && chip("Harmless", "info");

/** The latest roll that somebody started, or else the latest with defects. */
async function likeliestRoll() {
  const rolls = await get("rolls", { limit: 10 });
  return (rolls.find((roll) => roll.number !== `auto-${roll.id}`) ?? rolls.find((roll) => roll.defects) ?? rolls[0])
    ?.id;
}

export async function reviewPage(signal, rollId, wanted) {
  rollId ||= await likeliestRoll();
  if (!rollId) return empty("There is no roll to review yet");
  const path = `rolls/${rollId}`;
  const [summary, list, picture, about, keys, left] = [
    "div.summary",
    "div.scroll",
    "div.enlarged",
    "div",
    "div.keys.operator",
    "span.note",
  ].map((selector) => h(selector));
  let classes = [];
  let defects = [];
  let more = true; // pages to read
  let chosen = wanted;
  let judgedLast = null;
  let record = null;
  let stale = false;
  const mayChange = document.body.dataset.role === "operator";
  const current = () => defects.find((defect) => defect.number === chosen);

  const map = defectMap((id, place) => (id ? inTurn(() => choose(id)) : mayChange && askToAdd(place)));

  const showDefect = oneAtATime(async () => {
    if (!current()) return (fill(picture, empty("No defects in this roll")), fill(about));
    const defect = await get(`${path}/defects/${chosen}`);
    fill(picture, await markedPicture(rollId, defect));
    fill(
      about,
      h("h3", className(defect.class), reviewed(defect)),
      facts([
        ["Position", `${number(defect.position_m, 2)} m`],
        ["Across the view", `${number(defect.across_mm)} mm`],
        ["Size", size(defect) + (defect.growing ? ", growing" : "")],
        defect.number > 0 && ["Score", number(defect.score, 1)],
        defect.number > 0 && ["Machine said", defect.machine_class ?? defect.class],
        defect.reviewer && ["Reviewed by", defect.reviewer],
      ]),
    );
  });

  function draw() {
    const columns = [
      ["No.", label, "number"],
      ["Class", (defect) => className(defect.class), "wide"],
      ["At m", (defect) => number(defect.position_m, 2), "number"],
      [
        "",
        ({ review }) =>
          h("span.tick", { "data-review": review, title: review }, { confirmed: "✓", dismissed: "✕" }[review]),
      ],
    ];
    const row = (defect) => ({
      "aria-selected": String(defect.number === chosen),
      class: !defect.counts && "dismissed",
      onclick: () => choose(defect.number),
    });
    fill(list, table(columns, defects, row), more && button("Show more", () => inTurn(loadMore), ".more"))
      .querySelector("[aria-selected=true]")
      ?.scrollIntoView({ block: "nearest" });
    map.show(record, { selected: chosen });
  }

  async function choose(id) {
    chosen = id;
    if (id && !current()) defects.push(...[await get(`${path}/defects/${id}`).catch(quietly)].filter(Boolean));
    showDefect().catch(quietly);
    draw();
  }

  const loadSummary = oneAtATime(async () => {
    const { header, grade, unreviewed } = await get(path);
    fill(
      summary,
      h("h1", h("a", { href: `#/rolls/${rollId}` }, "Roll ", rollName(header))),
      h("span.note", rate(grade)),
      verdict(grade.verdict),
    );
    fill(left, unreviewed ? `${number(unreviewed)} to review` : "All reviewed");
    record = await get(`${path}/map`);
    map.show(record, { selected: chosen });
  });

  async function load(count = Math.max(defects.length, PAGE)) {
    const fresh = [];
    for (more = true; more && fresh.length < count;) {
      const limit = Math.min(count - fresh.length, MOST_AT_ONCE);
      const page = await get(`${path}/defects`, { order: "worst", limit, offset: fresh.length });
      fresh.push(...page);
      more = page.length === limit;
    }
    defects = fresh;
    await choose(chosen || (defects.find((defect) => !defect.review) ?? defects[0])?.number);
  }

  const loadMore = () => load(2 * defects.length);

  /** Goes to the next unreviewed defect, reading further pages if need be. */
  async function advance() {
    const next = () => [...defects.slice(defects.indexOf(current())), ...defects].find((defect) => !defect.review);
    while (more && !next()) await loadMore();
    await choose(next()?.number ?? chosen);
  }

  async function step(by) {
    if (more && by > 0 && current() === defects.at(-1)) await loadMore();
    await choose(defects[defects.indexOf(current()) + by]?.number ?? chosen);
  }

  async function judge(review, name) {
    if (!current()) return;
    const defect = current();
    Object.assign(defect, await send("PUT", `${path}/defects/${defect.number}/review`, { review, class: name }));
    judgedLast = review && defect.number;
    loadSummary();
    await (review ? advance() : choose(chosen));
  }

  async function undo() {
    if (!current()?.review && judgedLast) await choose(judgedLast);
    await judge(null);
  }

  // Keys may come faster than answers, and each must act on the defect that the one before led to.
  let turn = Promise.resolve();
  function inTurn(action) {
    const done = turn.then(action);
    turn = done.catch(() => {});
    return done.then();
  }

  const classField = () => [
    field("Class", h("input", { name: "class", list: "classes", required: true, maxlength: 80 })),
    h(
      "datalist",
      { id: "classes" },
      classes.map((name) => h("option", { value: name })),
    ),
  ];
  const reloadClasses = async () => {
    classes = await get("classes");
    drawKeys();
  };

  function askForClass() {
    ask(
      "Put it in another class",
      "Reclassify",
      (values) => inTurn(() => judge("confirmed", values.class)).then(reloadClasses),
      classField(),
    );
  }

  function askToAdd(place) {
    const measure = (text, name, value) =>
      field(text, h("input", { name, value, type: "number", min: 0, step: "any", required: true }));
    const add = async ({ class: name, ...sizes }) => {
      const numbers = Object.fromEntries(Object.entries(sizes).map(([key, value]) => [key, Number(value)]));
      chosen = (await send("POST", `${path}/defects`, { ...numbers, class: name })).number;
      await Promise.all([inTurn(load), loadSummary(), reloadClasses()]);
    };
    ask(
      "Add a missed defect",
      "Add",
      add,
      classField(),
      h(
        "div.pair",
        measure("Position (m)", "position_m", place?.position_m.toFixed(2)),
        measure("Across (mm)", "across_mm", place?.across_mm.toFixed(0)),
      ),
      h("div.pair", measure("Length (mm)", "length_mm", 10), measure("Width (mm)", "width_mm", 10)),
    );
  }

  const commands = () => [
    ["C", "Confirm", () => inTurn(() => judge("confirmed")), ".primary"],
    ["D", "Dismiss", () => inTurn(() => judge("dismissed"))],
    ["U", "Undo", () => inTurn(undo)],
    ["A", "Add missed", () => askToAdd()],
    ...classes
      .slice(0, 9)
      .map((name, at) => [`${at + 1}`, className(name), () => inTurn(() => judge("confirmed", name)), ".quiet"]),
    ["R", "Other class", askForClass, ".quiet"],
  ];
  const drawKeys = () =>
    fill(
      keys,
      commands().map(([key, text, onclick, kind = ""]) => h(`button${kind}`, { onclick }, h("kbd", key), text)),
    );

  addEventListener(
    "keydown",
    (event) => {
      const by = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
      if (!by || event.altKey || document.querySelector("dialog[open]")) return;
      event.preventDefault();
      inTurn(() => step(by));
    },
    { signal },
  );
  onKey((pressed) => mayChange && commands().find(([key]) => key === pressed)?.[2](), signal);

  await Promise.all([load(), reloadClasses()]);
  if (!wanted && current()?.review) await advance();
  loadSummary().catch(quietly);
  listen("news", ({ roll_id: id }) => (stale ||= id === rollId), signal);
  const timer = setInterval(() => {
    if (signal.aborted) clearInterval(timer);
    else if (stale) Promise.all([inTurn(load), loadSummary()]).catch(quietly);
    stale = false;
  }, NEWS_MS);

  return h(
    "div.review",
    summary,
    panel(".queue", "Worst first", left, list),
    h("section.panel.viewer", picture),
    h("section.panel.judge", about, keys),
    h("section.panel.map", map.element),
  );
}
