// Where faults come from: by loom, style, shift and week, across the width, and by roller.

import { get, oneAtATime, url } from "./api.js";
import { choice, empty, fill, h, onChange, panel, sentence, svg, table } from "./dom.js";
import { chip, className, counted, moment, number, rollerNames } from "./format.js";
import { button } from "./forms.js";
import { poll } from "./poll.js";
import { importButton } from "./upload.js";

const PERIODS = [
  ["7 days", 7],
  ["30 days", 30],
  ["90 days", 90],
  ["All", 0],
];
const GROUPINGS = ["loom", "style", "shift", "week", "roller"].map((by) => [sentence(by), by]);
const ROLLERS_NOTE =
  "One row a roller, with the columns roller and circumference_mm or diameter_mm, and loom if it belongs to one. " +
  "The file takes the place of the whole table.";
const view = { by: "loom", days: 90, only: {} }; // kept while a roll is looked at

/** One bar for each lane across the width, drawn as one path so that a long table stays quick. */
function lanes({ across }) {
  const most = Math.max(...across);
  const edge = (lane) => `${(100 * lane) / across.length}%`;
  const worst = across.indexOf(most);
  const told = most ? `Most lie ${edge(worst)} to ${edge(worst + 1)} from the left edge: ${counted(most, "defect")}` : "None";
  const d = across.map((count, lane) => `M${lane} ${most}h0.85v${-count}h-0.85z`).join("");
  const frame = { class: "lanes", role: "img", viewBox: `0 0 ${across.length} ${most || 1}`, preserveAspectRatio: "none" };
  return svg("svg", frame, svg("title", {}, told), svg("path", { d }));
}

function trend({ trend }) {
  if (!trend) return "–";
  const change = `${number(trend.earlier, 1)} → ${number(trend.recent, 1)}`;
  return trend.worse ? chip(`Worse: ${change}`, "bad") : change;
}

function groupTable(by, groups, narrow) {
  const most = Math.max(...groups.map((group) => group.points_per_100_m2), 0.01);
  const name = ({ name }) =>
    !name ? h("span.note", "None given") : by === "week" ? name : button(name, () => narrow(by, name), ".plain");
  const rate = ({ points_per_100_m2: points }) =>
    h("div.rate", h("span", number(points, 1)), h("div.bars", h("i", { style: { width: `${(100 * points) / most}%` } })));
  const classes = (group) =>
    group.classes.slice(0, 3).map(([kind, count]) => h("span.share", className(kind), h("small", ` ${number((100 * count) / group.defects)}%`)));
  const ofLooms = [
    ["Against others", ({ against_others: ratio }) => (ratio == null ? "–" : `× ${number(ratio, 2)}`), "number"],
    ["Last 7 days", trend],
  ];
  const columns = [
    [sentence(by), name, "name"],
    ["Rolls", (group) => number(group.rolls), "number"],
    ["Points / 100 m²", rate],
    ...(by === "loom" ? ofLooms : []),
    ["Left to right", lanes],
    ["Commonest", classes, "wide"],
  ];
  return groups.length ? table(columns, groups) : empty("No such roll has ended in this period");
}

function repeatTable(sources) {
  const columns = [
    ["Roller", ({ rollers }) => h("span", { title: rollerNames(rollers) }, rollerNames(rollers)), "wide"],
    ["Period", (source) => `${number(source.period_mm)} mm`, "number"],
    ["From the left", (source) => `${number(source.from_left_edge_mm)} mm`, "number"],
    ["Defects", (source) => number(source.defects), "number"],
    ["Rolls", (source) => number(source.rolls), "number"],
    ["Looms", ({ looms }) => h("span", { title: looms.join(", ") }, looms.join(", ") || "–"), "name"],
    ["Last roll", ({ latest: [[id, name]] }) => h("a", { href: `#/rolls/${id}` }, name), "name"],
    ["Last seen", (source) => moment(source.last_seen)],
  ];
  return sources.length ? table(columns, sources) : empty("No repeats in this period");
}

function rollerTable(rollers) {
  const columns = [
    ["Roller", (roller) => roller.name, "wide"],
    ["Circumference", (roller) => `${number(roller.circumference_mm, 1)} mm`, "number"],
    ["Loom", (roller) => roller.loom || "Any", "name"],
  ];
  return rollers.length ? table(columns, rollers) : empty("Import the mill's rollers, and each repeat names its own");
}

export async function qualityPage(signal) {
  const [content, filters, csv] = [h("div.page.grow"), h("div.tools"), h("a.button", { download: true }, "CSV")];
  let waiting = 0;
  const narrow = (key, name) => load((view.only = { ...view.only, [key]: name }));
  const showFilters = onChange((only) =>
    fill(
      filters,
      Object.entries(only).map(([key, name]) => name && button(`${sentence(key)} ${name} ✕`, () => narrow(key, ""))),
    ),
  );
  const show = onChange(([by, report, rollers]) => {
    const { total } = report;
    const title = `${counted(total.rolls, "roll")}, ${number(total.points_per_100_m2, 1)} points per 100 m²`;
    const behind = report.waiting > 0 && chip(`${counted(report.waiting, "roll")} not counted yet`, "warn");
    const importing = importButton("Import rollers", ROLLERS_NOTE, "PUT", "rollers", load);
    fill(
      content,
      by === "roller"
        ? [
            panel(".grow", "Repeats", [behind, filters], h("div.scroll", repeatTable(report.repeats))),
            panel(".grow", "The mill's rollers", importing, h("div.scroll", rollerTable(rollers))),
          ]
        : panel(".grow", title, [behind, filters], h("div.scroll", groupTable(by, report[by], narrow))),
    );
  });
  const load = oneAtATime(async () => {
    const { by, days, only } = view;
    const query = { ...only, since: days ? Math.round(Date.now() / 1000 - days * 86400) : null };
    const [report, rollers] = await Promise.all([get("quality", query), by === "roller" && get("rollers")]);
    ({ waiting } = report);
    csv.href = url("quality/csv", { ...query, by });
    showFilters(only);
    show([by, report, rollers]);
  });
  await load();
  poll(async () => waiting && load(), signal);
  return h(
    "div.page.quality",
    h(
      "div.summary",
      h("h1", "Quality"),
      choice(GROUPINGS, view.by, (by) => load((view.by = by))),
      choice(PERIODS, view.days, (days) => load((view.days = days))),
      h("div.actions", csv),
    ),
    content,
  );
}
