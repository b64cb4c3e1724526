// The rolls that have run, with a search.

import { get, oneAtATime, quietly } from "./api.js";
import { choice, empty, fill, h, table } from "./dom.js";
import { listen } from "./feed.js";
import { chip, moment, number, rollName, rollVerdict } from "./format.js";
import { button } from "./forms.js";

const PAGE = 50;
const COLUMNS = [
  ["Roll", (roll) => [h("a", { href: `#/rolls/${roll.id}` }, rollName(roll)), roll.held && chip("Held", "")], "wide"],
  ["Lot", (roll) => roll.lot || "–", "wide"],
  ["Style", (roll) => roll.style || "–", "wide"],
  ["Started", (roll) => moment(roll.started)],
  ["Length", (roll) => `${number(roll.length_m, 1)} m`, "number"],
  ["Defects", (roll) => number(roll.defects), "number"],
  ["Points per 100", (roll) => number(roll.points_per_100, 1), "number"],
  ["Verdict", rollVerdict],
];
const query = { text: "", verdict: "", offset: 0 }; // kept while a roll is looked at

export async function historyPage(signal) {
  const list = h("div.scroll");
  const paging = h("div.actions.paging");
  const change = (values) => load(Object.assign(query, { offset: 0 }, values));
  const load = oneAtATime(async () => {
    const rolls = await get("rolls", { ...query, limit: PAGE + 1 });
    const open = (roll) => ({ onclick: () => (location.hash = `#/rolls/${roll.id}`) });
    fill(list, rolls.length ? table(COLUMNS, rolls.slice(0, PAGE), open) : empty("No roll matches"));
    fill(
      paging,
      query.offset > 0 && button("Newer", () => change({ offset: query.offset - PAGE })),
      rolls.length > PAGE && button("Older", () => change({ offset: query.offset + PAGE })),
    );
  });
  await load();
  listen("news", ({ kind }) => kind.startsWith("roll") && load().catch(quietly), signal);
  const search = h("input", {
    type: "search",
    value: query.text,
    placeholder: "Number, lot or style",
    "aria-label": "Search",
    maxlength: 200,
    autofocus: true,
    oninput: () => change({ text: search.value.trim() }),
  });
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
