// Styles, and trying a sensitivity on a past roll before saving it.

import { get, oneAtATime, send } from "./api.js";
import { empty, facts, fill, h, notify, panel, table } from "./dom.js";
import { listen } from "./feed.js";
import { chip, moment, number, rollName, verdict } from "./format.js";
import { button, field } from "./forms.js";
import { askToLearn } from "./learning.js";
import { askToTeach } from "./lesson.js";
import { defectMap } from "./map.js";

function comparison(past, trial) {
  const rows = [
    ["As it ran", past.defects, past],
    ["With these settings", trial.defects, trial.grade],
  ];
  return h(
    "div.comparison",
    table(
      [
        ["", ([name]) => name, "wide"],
        ["Defects", ([, defects]) => number(defects), "number"],
        ["Per 100", ([, , grade]) => number(grade.points_per_100, 1), "number"],
        ["Verdict", ([, , grade]) => verdict(grade.verdict)],
      ],
      rows,
    ),
    h(
      "p.changes",
      chip(`${number(trial.gained)} gained (squares)`, "info"),
      chip(`${number(trial.lost)} lost (rings)`, ""),
      trial.lost_dismissed > 0 && chip(`${number(trial.lost_dismissed)} of those dismissed`, "good"),
      trial.lost_confirmed > 0 && chip(`${number(trial.lost_confirmed)} of those confirmed`, "bad"),
      !trial.can_pass && chip("Would miss a standard flaw, and pass no roll", "bad"),
      !trial.complete && chip("More would be gained than can be shown", "warn"),
    ),
  );
}

async function tuner(style, saved) {
  const rolls = await get("rolls", { style: style.name, limit: 30 });
  const sensitivity = h("input", {
    type: "range",
    min: 0.1,
    max: 2,
    step: 0.05,
    value: style.sensitivity,
    "aria-label": "Sensitivity",
  });
  const least = h("input", { type: "number", min: 0, max: 50, step: "any", value: style.least_mm });
  const roll = h(
    "select",
    rolls.map((header) =>
      h(
        "option",
        { value: header.id },
        `${rollName(header)} · ${number(header.length_m)} m · version ${header.style_version} · ${moment(header.started)}`,
      ),
    ),
  );
  roll.value = (rolls.find((header) => header.state === "ended") ?? rolls[0])?.id;
  const reading = h("output");
  const result = h("div");
  const map = defectMap();
  let record = null;
  const settings = () => ({ sensitivity: Number(sensitivity.value), least_mm: Number(least.value) });
  const save = button(
    `Save as version ${style.version + 1}`,
    async () => {
      const { version } = await send("POST", "styles", { name: style.name, ...settings() });
      notify(`Version ${version} is saved, and applies from the next roll`);
      await saved();
    },
    ".primary.operator",
  );

  const tryOut = oneAtATime(async () => {
    if (!roll.value || !least.validity.valid) return;
    const past = rolls[roll.selectedIndex];
    const trial = await get(`rolls/${past.id}/trial`, settings());
    fill(result, comparison(past, trial));
    if (record?.id !== past.id || past.state !== "ended")
      record = { id: past.id, map: await get(`rolls/${past.id}/map`) };
    map.show(record.map, { gained: trial.gained_marks, lost: new Set(trial.lost_numbers) });
  });
  function oninput() {
    fill(reading, number(settings().sensitivity, 2));
    save.disabled = settings().sensitivity === style.sensitivity && settings().least_mm === style.least_mm;
    return tryOut();
  }
  oninput();

  const smallest = (kind) => (style.smallest_mm[kind] == null ? "none found" : `${style.smallest_mm[kind]} mm`);
  return [
    panel(
      "",
      `${style.name}, version ${style.version}`,
      [
        button("Learn from review", () => askToLearn(style, saved), ".operator"),
        button("Teach again", () => askToTeach(style.name), ".operator"),
      ],
      facts([
        ["Taught on", `${number(style.taught_m2, 1)} m²`],
        ...["hole", "line", "stain"].map((kind) => [`Smallest ${kind}`, smallest(kind)]),
        ["Classifier", style.classifier ?? "None"],
        ["Dismissals learnt", style.learnt_dismissals ? number(style.learnt_dismissals) : "None"],
      ]),
      !style.can_pass && h("p.refusal", "This style cannot see a small hole, a line or a stain in its cloth, so it passes no roll."),
    ),
    panel(
      ".grow.map",
      "Try a sensitivity",
      save,
      h(
        "div.settings",
        { oninput },
        field(["Sensitivity ", reading], sensitivity),
        field("Least size (mm)", least),
        rolls.length > 0 && field("On roll", roll),
      ),
      rolls.length ? [result, map.element, map.legend] : empty("Run a roll of this style to try settings on"),
    ),
  ];
}

export async function stylesPage(signal) {
  const list = h("div.scroll");
  const detail = h("div.page");
  let chosen = (await get("line")).state.style;

  const load = oneAtATime(async () => {
    const styles = await get("styles");
    const style = styles.find(({ name }) => name === chosen) ?? styles[0];
    const row = ({ name }) => ({ "aria-selected": String(name === style.name), onclick: () => load((chosen = name)) });
    const columns = [
      ["Name", ({ name }) => h("button.plain", name), "wide"],
      ["Version", ({ version }) => version, "number"],
    ];
    fill(list, style && table(columns, styles, row));
    fill(
      detail,
      style ? await tuner(style, load) : h("section.panel.grow", empty("No style yet. Run some cloth and teach one.")),
    );
  });
  await load();
  listen("news", ({ kind, text }) => kind === "taught" && load((chosen = text)), signal);
  return h(
    "div.styles",
    panel(
      "",
      "Styles",
      button("Teach style", () => askToTeach(), ".primary.operator"),
      list,
    ),
    detail,
  );
}
