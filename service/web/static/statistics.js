// Defects by class and by style.

import { get, oneAtATime, url } from "./api.js";
import { choice, empty, fill, h, panel, table } from "./dom.js";
import { className, colour, number } from "./format.js";

const PERIODS = [
  ["8 hours", 8],
  ["24 hours", 24],
  ["7 days", 168],
  ["30 days", 720],
  ["All", 0],
];
let hours = 168;

/** One bar for each value of `key`, made of its classes. */
function bars(counts, key, heading, name) {
  const groups = new Map();
  for (const count of counts) groups.set(count[key], [...(groups.get(count[key]) ?? []), count]);
  const rows = [...groups].map(([title, parts]) => ({
    title,
    parts,
    total: parts.reduce((sum, { count }) => sum + count, 0),
  }));
  rows.sort((a, b) => b.total - a.total);
  const segment = (part) =>
    h("i", {
      title: `${part.style}: ${number(part.count)} × ${part.class}`,
      style: { width: `${(100 * part.count) / rows[0].total}%`, background: colour(part.class) },
    });
  return rows.length
    ? table(
        [
          [heading, ({ title }) => name(title), "name"],
          ["Defects", ({ total }) => number(total), "number"],
          [
            "",
            ({ parts }) => h("div.bars", parts.toSorted((a, b) => a.class.localeCompare(b.class)).map(segment)),
            "wide",
          ],
        ],
        rows,
      )
    : empty("No defects in this period");
}

export async function statisticsPage() {
  const [byClass, byStyle] = [h("div.scroll"), h("div.scroll")];
  const load = oneAtATime(async () => {
    const counts = await get("statistics", { since: hours ? Math.round(Date.now() / 1000 - hours * 3600) : null });
    fill(byClass, bars(counts, "class", "Class", className));
    fill(
      byStyle,
      bars(counts, "style", "Style", (style) => style),
    );
  });
  await load();
  return h(
    "div.page",
    h(
      "div.summary",
      h("h1", "Statistics"),
      choice(PERIODS, hours, (chosen) => load((hours = chosen))),
      h("div.actions", h("a.button", { href: url("crops"), download: true }, "Export reviewed crops")),
    ),
    h("div.halves.grow", panel("", "Defects by class", h("span.note", "Without replays and seams"), byClass), panel("", "Defects by style", null, byStyle)),
  );
}
