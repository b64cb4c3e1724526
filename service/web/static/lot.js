// The report on a lot, an order or a shipment.

import { get, url } from "./api.js";
import { facts, h, panel, sentence, table } from "./dom.js";
import { QUALITIES, VERDICT_TONES, chip, number, qualityChip, rollName, terms } from "./format.js";

export const lotLink = (kind, name) => h("a", { href: `#/orders/?${new URLSearchParams({ [kind]: name })}` }, name);

function meanFacts(mean, named) {
  const { per100, counted, lengthUnit } = terms(mean);
  const measures = [
    [per100, mean.points_per_100, mean.limit],
    [`${sentence(counted)} / 100 ${lengthUnit}`, mean.points_per_100_linear, mean.linear_limit],
    [`Minors / 100 ${lengthUnit}²`, mean.minors_per_100, mean.minor_limit],
  ];
  return measures
    .filter(([, value, limit]) => value != null && limit != null)
    .map(([name, value, limit]) => [named ? `${name}, ${mean.rules}` : name, `${number(value, 2)}, limit ${limit}`]);
}

function rollTable({ rolls, shades }) {
  const byId = new Map(rolls.map((roll) => [roll.id, roll]));
  const grouped = shades.flatMap((group) => group.rolls.map((id) => byId.get(id)));
  const shade = (roll) => (roll.shade_group ? [chip(roll.shade_group, "info"), ` ${number(100 * roll.shade, 1)}%`] : "–");
  return table(
    [
      ["Shade", shade],
      ["Roll", (roll) => h("a", { href: `#/rolls/${roll.id}` }, rollName(roll)), "wide"],
      ["Style", (roll) => roll.style, "wide"],
      ["Loom", (roll) => roll.loom || "–", "wide"],
      ["Length", (roll) => terms(roll.grade).length(roll.length_m, 1), "number"],
      ["Grade", ({ grade }) => [number(grade.points_per_100, 1), h("small", ` ${terms(grade).per100.toLowerCase()}`)], "number"],
      ["Quality", (roll) => [qualityChip(roll.grade), roll.signed && h("small", " decided by people")]],
    ],
    [...grouped, ...rolls.filter((roll) => !roll.shade_group)],
  );
}

/** `search` names it, as in "lot=4". */
export async function lotPage(search) {
  const query = Object.fromEntries(new URLSearchParams(search));
  const report = await get("lots/report", query);
  const words = terms(report.means[0]);
  const link = (format, kind = "") =>
    h(`a.button${kind}`, { href: url("lots/document", { ...query, format }), download: true }, format.toUpperCase());
  const lengths = Object.entries(report.quality_m).filter(([, metres]) => metres);
  return h(
    "div.page",
    h("div.summary", h("h1", report.title), h("div.actions", link("csv"), link("html"), link("pdf", ".primary"))),
    h(
      "section.panel.grading.lot",
      h(
        "div.outcome",
        h("strong", { "data-tone": VERDICT_TONES[report.verdict] }, sentence(report.verdict)),
        report.reasons.map((reason) => h("p.note", sentence(reason))),
      ),
      facts([
        ...report.means.flatMap((mean) => meanFacts(mean, report.means.length > 1)),
        ["Rolls", number(report.rolls.length)],
        ["Length", words.length(report.length_m, 1)],
        ...lengths.map(([quality, metres]) => [QUALITIES[quality], words.length(metres, 1)]),
        ["Shade groups", report.shades.length ? number(report.shades.length) : "Not measured"],
      ]),
    ),
    panel(".grow", "Rolls by shade", null, h("p.note", report.shade_note), h("div.scroll", rollTable(report))),
  );
}
