// The rolls that have run, with a search.

import { get, oneAtATime } from "./api.js";
import { cutStanding } from "./cuts.js";
import { choice, empty, fill, h, onChange, table } from "./dom.js";
import { chip, moment, number, rollName, rollVerdict, terms } from "./format.js";
import { button } from "./forms.js";
import { searchBox } from "./search.js";

const PAGE = 50;
const identity = (roll) => [
  h("a", { href: `#/rolls/${roll.id}` }, rollName(roll)),
  cutStanding(roll),
  roll.held && chip("Held", ""),
  roll.earlier_numbers.length > 0 && h("small", ` was ${roll.earlier_numbers.join(", ")}`),
];
const COLUMNS = [
  ["Roll", identity, "wide"],
  ["Lot", (roll) => roll.lot || "–", "wide"],
  ["Order", (roll) => roll.order || "–", "wide"],
  ["Style", (roll) => roll.style || "–", "wide"],
  ["Started", (roll) => moment(roll.started)],
  ["Length", (roll) => terms(roll).length(roll.length_m, 1), "number"],
  ["Defects", (roll) => number(roll.defects), "number"],
  ["Grade", (roll) => [number(roll.points_per_100, 1), h("small", ` ${terms(roll).per100.toLowerCase()}`)], "number"],
  ["Verdict", rollVerdict],
];
const query = { text: "", verdict: "", offset: 0 }; // kept while a roll is looked at

export async function historyPage(signal) {
  const list = h("div.scroll");
  const paging = h("div.actions.paging");
  const change = (values) => load(Object.assign(query, { offset: 0 }, values));
  const open = (roll) => ({ onclick: () => (location.hash = `#/rolls/${roll.id}`) });
  const showRolls = onChange((rolls) => fill(list, rolls.length ? table(COLUMNS, rolls, open) : empty("No roll matches")));
  const showPaging = onChange(([newer, older]) =>
    fill(
      paging,
      newer && button("Newer", () => change({ offset: Math.max(query.offset - PAGE, 0) }), ".repeats"),
      older && button("Older", () => change({ offset: query.offset + PAGE }), ".repeats"),
    ),
  );
  const load = oneAtATime(async () => {
    const rolls = await get("rolls", { ...query, limit: PAGE + 1 });
    showRolls(rolls.slice(0, PAGE));
    showPaging([query.offset > 0, rolls.length > PAGE]);
  });
  const search = await searchBox("Number, lot, style, order or loom", query, load, signal);
  const verdicts = [
    ["All", ""],
    ["Pass", "pass"],
    ["Fail", "fail"],
    ["Incomplete", "incomplete"],
  ];
  return h(
    "div.page",
    h(
      "div.summary",
      h("h1", "Rolls"),
      search,
      choice(verdicts, query.verdict, (verdict) => change({ verdict })),
    ),
    h("section.panel.grow", list, paging),
  );
}
