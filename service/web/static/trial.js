// A style's settings, tried on a past roll before they are saved.

import { get, oneAtATime } from "./api.js";
import { empty, fill, h, panel, table } from "./dom.js";
import { chip, moment, number, rollName, terms, verdict } from "./format.js";
import { button, field } from "./forms.js";
import { defectMap } from "./map.js";

const MOST_LEAST_MM = 50;
let triedOn = null; // the roll's id, which outlasts a save

function comparison(trial) {
  const { as_it_ran: ran } = trial;
  const rows = [
    [`As it ran (${number(ran.sensitivity, 2)}, ${ran.least_mm} mm)`, ran],
    ["With these settings", trial],
  ];
  return h(
    "div.comparison",
    table(
      [
        ["", ([name]) => name, "wide"],
        ["Defects", ([, { defects }]) => number(defects), "number"],
        [terms(trial.grade).per100, ([, { grade }]) => number(grade.points_per_100, 1), "number"],
        ["Verdict", ([, { grade }]) => verdict(grade.verdict)],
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

function select(options, chosen) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", options.map(option));
}

const rollOption = (roll) => [
  roll.id,
  [rollName(roll), terms(roll).length(roll.length_m, 0), `version ${roll.style_version}`, moment(roll.started)].join(
    " · ",
  ),
];

/** `save` gets the settings. `edited` says whether they differ from the style's. */
export async function trialPanel(style, save) {
  const [rolls, classifiers] = await Promise.all([get("rolls", { style: style.name, limit: 30 }), get("classifiers")]);
  let { sensitivity } = style; // the slider would round it to one of its steps
  const slider = h("input", {
    type: "range",
    min: 0.1,
    max: 2,
    step: 0.05,
    value: sensitivity,
    "aria-label": "Sensitivity",
    oninput: () => (sensitivity = Number(slider.value)),
  });
  const limits = { min: 0, max: MOST_LEAST_MM, step: "any", required: true };
  const least = h("input", { type: "number", ...limits, value: style.least_mm });
  const names = [...new Set([...classifiers, style.classifier].filter(Boolean))];
  const classifier = select([["", "None"], ...names.map((name) => [name, name])], style.classifier);
  const likeliest = rolls.find(({ id }) => id === triedOn) ?? rolls.find(({ state }) => state === "ended");
  const roll = select(rolls.map(rollOption), likeliest?.id);
  const [reading, result, fault] = [h("output"), h("div"), h("p.refusal", { role: "alert" })];
  const map = defectMap();
  let record = null;

  const tried = () => ({ sensitivity, least_mm: Number(least.value) });
  const settings = () => ({
    ...tried(),
    ...(classifier.value !== (style.classifier ?? "") && { classifier: classifier.value || null }),
  });
  const edited = () => Object.entries(settings()).some(([name, value]) => value !== style[name]);
  const saving = button(`Save as version ${style.version + 1}`, () => save(settings()), ".primary.operator");

  const tryOut = oneAtATime(async () => {
    if (!rolls.length || !least.validity.valid) return;
    const past = rolls[roll.selectedIndex];
    const trial = await get(`rolls/${past.id}/trial`, tried());
    fill(result, comparison(trial));
    if (record?.id !== past.id || past.state !== "ended")
      record = { id: past.id, map: await get(`rolls/${past.id}/map`) };
    map.show(record.map, { gained: trial.gained_marks, lost: new Set(trial.lost_numbers) });
  });
  function oninput() {
    fill(reading, number(sensitivity, 2));
    fill(fault, !least.validity.valid && `The least size must be a number from 0 to ${MOST_LEAST_MM} mm`);
    saving.disabled = !edited() || !least.validity.valid;
    return tryOut();
  }
  oninput();
  roll.addEventListener("input", () => (triedOn = Number(roll.value)));

  const element = panel(
    ".grow.map",
    "Try a sensitivity",
    saving,
    h(
      "div.settings",
      { oninput },
      field(["Sensitivity ", reading], slider),
      field("Least size (mm)", least),
      field("Classifier", classifier),
      rolls.length > 0 && field("On roll", roll),
    ),
    fault,
    rolls.length ? [result, map.element, map.legend] : empty("Run a roll of this style to try settings on"),
  );
  return { element, edited };
}
