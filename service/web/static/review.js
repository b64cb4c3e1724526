// Review by keyboard, worst first.

import { get, oneAtATime, quietly } from "./api.js";
import { empty, facts, fill, h, onChange, panel, sentence } from "./dom.js";
import { chip, className, label, number, rate, rollName, terms, verdict } from "./format.js";
import { button } from "./forms.js";
import { onKey } from "./keys.js";
import { defectMap } from "./map.js";
import { markedPicture } from "./picture.js";
import { poll, watchRoll } from "./poll.js";
import { CLASS_KEYS, askForClass, askToAdd } from "./review-dialogs.js";
import { defectTable, penalty } from "./review-list.js";
import { Reviewer } from "./reviewer.js";
import { overruled } from "./sign-offs.js";

const ARROWS = { ARROWDOWN: 1, ARROWRIGHT: 1, ARROWUP: -1, ARROWLEFT: -1 };

const reviewed = ({ review, harmless }) =>
  review ? chip(sentence(review), review === "confirmed" ? "good" : "") : harmless && chip("Harmless", "info");

/** The latest roll that somebody started, or else the latest with defects. */
async function likeliestRoll() {
  const rolls = await get("rolls", { limit: 10 });
  return (rolls.find((roll) => roll.number !== `auto-${roll.id}`) ?? rolls.find((roll) => roll.defects) ?? rolls[0])
    ?.id;
}

function description(defect, words) {
  const found = defect.number > 0;
  return [
    h("h3", className(defect.class), reviewed(defect)),
    facts([
      ["Position", words.length(defect.position_m)],
      ["Across the view", words.across(defect.across_mm)],
      [defect.growing ? "Size so far" : "Size", words.size(defect)],
      [words.penalty, penalty(defect)],
      found && ["Score", number(defect.score, 1)],
      found && ["Machine said", defect.machine_class ?? defect.class],
      defect.review && defect.reviewer && ["Reviewed by", defect.reviewer],
    ]),
  ];
}

/** The chosen defect's picture and facts. The picture of the one before is dimmed until its own has come. */
function defectView(rollId, words) {
  const [picture, about] = [h("div.enlarged"), h("div")];
  let wanted;
  const loadPicture = oneAtATime(async (id) => {
    const detail = await get(`rolls/${rollId}/defects/${id}`);
    const marked = await markedPicture(rollId, detail, words);
    if (id !== wanted) return;
    const regrown = detail.outgrew_dismissal && chip("Dismissed earlier, and has grown since", "warn");
    fill(picture, marked, regrown).ariaBusy = null;
  });
  const show = onChange(({ defect, chosen }) => {
    if (defect?.number !== wanted) picture.ariaBusy = defect ? "true" : null;
    wanted = defect?.number;
    fill(about, defect && description(defect, words));
    if (defect) return loadPicture(wanted).catch(quietly);
    const gone = chosen && `Defect ${label({ number: chosen })} has been joined to another, or taken back`;
    fill(picture, empty(gone || "No defects in this roll"));
  });
  return { picture, about, show };
}

export async function reviewPage(signal, rollId, wanted) {
  rollId ||= await likeliestRoll();
  if (!rollId) return empty("There is no roll to review yet");
  const path = `rolls/${rollId}`;
  let roll = await get(path);
  let record = null;
  let classes = [];
  let entriesListed = roll.entries;
  const mayChange = document.body.dataset.role === "operator";
  const words = terms(roll.header);
  const [summary, keys, left] = [h("div.summary"), h("div.keys.operator"), h("span.note")];
  const reviewer = new Reviewer(rollId, draw);
  const { list } = reviewer;
  const view = defectView(rollId, words);
  const listed = defectTable(words, reviewer.choose, reviewer.showMore);
  const add = (place) => askToAdd(reviewer, classes, words, place);
  const map = defectMap((id, place) => (id ? reviewer.choose(id) : mayChange && add(place)));

  const commands = () => [
    ["C", "Confirm", () => reviewer.judge("confirmed"), ".primary"],
    ["D", "Dismiss", () => reviewer.judge("dismissed")],
    ["U", "Undo", () => void reviewer.undo(), ".repeats"],
    ["A", "Add missed", () => add()],
    ["R", "Other class", () => askForClass(reviewer, classes), ".quiet"],
    ...classes
      .slice(0, CLASS_KEYS)
      .map((name, at) => [`${at + 1}`, className(name), () => reviewer.judge("confirmed", name), ".quiet"]),
  ];
  const showKeys = onChange(() =>
    fill(
      keys,
      commands().map(([key, text, act, kind]) => button([h("kbd", key), text], act, kind)),
    ),
  );
  const loadClasses = async () => showKeys((classes = await get("classes")));

  const showSummary = onChange(([name, grade, unreviewed, overrides]) => {
    fill(
      summary,
      h("h1", h("a", { href: `#/rolls/${rollId}` }, "Roll ", name)),
      overruled(rollId, overrides, () => loadRoll()),
      h("span.note", rate(grade)),
      verdict(grade.verdict),
    );
    fill(left, unreviewed ? `${number(unreviewed)} to review` : "All reviewed");
  });
  async function readRoll() {
    [roll, record] = await Promise.all([get(path), get(`${path}/map`), loadClasses()]);
    showSummary([rollName(roll.header), roll.grade, roll.unreviewed, roll.overrides]);
    map.show(record, { selected: list.chosen });
  }
  const loadRoll = oneAtATime(readRoll);
  const followVerdicts = onChange(() => loadRoll().catch(quietly));

  function draw() {
    listed.show(list);
    view.show({ defect: list.current, chosen: list.chosen });
    map.show(record, { selected: list.chosen });
    followVerdicts(list.defects.filter(({ review }) => review).map((one) => [one.number, one.class, one.review]));
  }

  async function refresh() {
    await loadRoll();
    const { entries } = roll;
    if (!(await reviewer.refresh(Math.max(entries - entriesListed, 0)))) return false;
    entriesListed = entries;
  }

  const { header } = roll;
  await Promise.all([reviewer.open(wanted), loadClasses()]);
  draw();
  watchRoll(header, refresh, signal);
  poll(loadClasses, signal);
  onKey((pressed) => {
    if (pressed in ARROWS) reviewer.step(ARROWS[pressed]);
    else if (mayChange) commands().find(([key]) => key === pressed)?.[2]();
  }, signal);

  return h(
    "div.review",
    summary,
    panel(".queue", "Worst first", left, listed.element),
    h("section.panel.viewer", view.picture),
    h("section.panel.judge", view.about, keys),
    h("section.panel.map", map.element),
  );
}
