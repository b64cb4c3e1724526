// A cut plan as a table, with a row for each length between two cuts.

import { url } from "./api.js";
import { h, sentence, table } from "./dom.js";
import { chip, number, terms } from "./format.js";
import { button } from "./forms.js";

const TONES = { first: "good", second: "warn", waste: "bad" };

/** `out` marks cloth that a splice takes out, and `part` counts a piece's rows from 0. */
export function lengthsOf(plan) {
  const rows = plan.pieces.flatMap((piece) => {
    const edges = [piece.start, ...piece.splices.flatMap(({ start, end }) => [start, end]), piece.end];
    return edges.slice(1).map((end, part) => ({ piece, part, start: edges[part], end, out: part % 2 === 1 }));
  });
  return rows.map((row, index) => ({ ...row, index, before: rows[index - 1], after: rows[index + 1] }));
}

function remarks({ piece, part, out }, words) {
  if (part) return out ? "Taken out for a splice" : "Sewn to the part before";
  const spliced = piece.splices.length ? [`${number(piece.length, 2)} ${words.lengthUnit} with its other parts`] : [];
  return sentence([...piece.reasons, ...spliced].join("; "));
}

function documents({ piece, part }, current) {
  if (part || !piece.id) return null;
  const link = (text, what, query) => h("a", { href: url(`rolls/${piece.id}/${what}`, query), download: true }, text);
  return h(
    "span.links",
    link("Certificate", "certificate"),
    link("CSV", "certificate", { format: "csv" }),
    current && link("Label", "label"),
  );
}

function edits(row, plan, { add, remove, splice }) {
  const { start, end, out, before, after, index } = row;
  const middle = +(Math.round((start + end) / 2 / plan.settings.step) * plan.settings.step).toFixed(3);
  const maySplice = plan.settings.splices > 0 && before && after && !before.out && !after.out;
  return h(
    "span.actions.paging",
    maySplice && button(out ? "No splice" : "Splice out", () => splice(start, !out)),
    !out && start < middle && middle < end && button("Add cut", () => add(middle)),
    after && button("Remove cut", () => remove(index)),
  );
}

/** With `editing`, which has move, add, remove and splice, the cuts can be changed. */
export function cutList(plan, editing) {
  const words = terms(plan.pieces.find((piece) => piece.grade)?.grade ?? plan);
  const end = ({ end: value, index, after }) =>
    editing && after
      ? h("input", {
          type: "number",
          step: "any",
          value,
          "aria-label": `Cut ${index + 1}`,
          onchange: ({ target }) => editing.move(index, target.valueAsNumber),
        })
      : number(value, 2);
  const name = ({ piece, part }) => !part && piece.id && h("a", { href: `#/rolls/${piece.id}` }, piece.number);
  const columns = [
    plan.accepted && ["Roll", name, "name"],
    [`From (${words.lengthUnit})`, (row) => number(row.start, 2), "number"],
    [`To (${words.lengthUnit})`, end, "number"],
    ["Length", (row) => number(row.end - row.start, 2), "number"],
    ["Quality", ({ piece: { quality }, part }) => !part && chip(sentence(quality), TONES[quality])],
    [words.per100, ({ piece: { grade }, part }) => !part && grade && number(grade.points_per_100, 2), "number"],
    ["", (row) => h("span.note", { title: remarks(row, words) }, remarks(row, words)), "wide"],
    ["", (row) => (editing ? edits(row, plan, editing) : documents(row, plan.accepted?.standing === "current"))],
  ];
  return table(columns.filter(Boolean), lengthsOf(plan));
}
