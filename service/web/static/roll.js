// One roll: its grade, its map and its certificates.

import { bitmap, get, oneAtATime, quietly, send, url } from "./api.js";
import { cutStanding } from "./cuts.js";
import { empty, facts, fill, h, onChange, panel, sentence, table } from "./dom.js";
import {
  QUALITIES,
  VERDICT_TONES,
  chip,
  counted,
  moment,
  number,
  rate,
  rollName,
  rollVerdict,
  rollerNames,
  styleName,
  terms,
  verdict,
} from "./format.js";
import { ask, button, field } from "./forms.js";
import { lotLink } from "./lot.js";
import { defectMap } from "./map.js";
import { askForOrigin } from "./origin.js";
import { median, plotRow } from "./plots.js";
import { poll, watchRoll } from "./poll.js";
import { gapList, overruled } from "./sign-offs.js";

const CLOSE_UP_M = 10;
const ORDER_NOTE = "Another order brings its customer and its rules, and the roll is graded again.";

/** Without a revision, it is of the record as it stands. */
function certificateLink(id, text, format, revision, kind = "") {
  const opening = format === "html" ? { target: "_blank" } : { download: true };
  return h(`a${kind}`, { href: url(`rolls/${id}/certificate`, { format, revision }), ...opening }, text);
}

/** Once the record has changed, the next revision heads the list: asking for it issues it. */
function certificateTable(id, ended, revisions) {
  if (!ended) return empty("Issued when the roll ends");
  const rows = revisions.toSorted((a, b) => b.revision - a.revision);
  if (!rows[0]?.current) rows.unshift({ current: true });
  const standing = (row) => (row.current ? row.verdict && verdict(row.verdict) : chip(`Superseded ${row.verdict}`, ""));
  const links = ({ current, revision }) =>
    ["pdf", "html", "csv", "json"].map((format) =>
      certificateLink(id, format.toUpperCase(), format, current ? null : revision),
    );
  return table(
    [
      ["No.", ({ revision }) => revision ?? "Next", "number"],
      ["Issued", ({ issued }) => (issued ? moment(issued) : "When asked for")],
      ["Verdict", standing],
      ["", (row) => h("span.links", links(row))],
    ],
    rows,
  );
}

function repeatText(repeats, words) {
  const told = ({ period_mm: period, rollers }) => `every ${words.across(period)}: ${rollerNames(rollers)}`;
  return repeats.length ? `Repeats ${[...new Set(repeats.map(told))].join("; ")}` : "";
}

function outcome({ header, grade, inspected_m: inspected, width_mm: width }, words) {
  const cost =
    grade.minors == null
      ? `, for ${counted(grade.points, "point")}`
      : `: ${counted(grade.points, "major")}, ${counted(grade.minors, "minor")}`;
  return [
    h(
      "div.outcome",
      h("strong", { "data-tone": VERDICT_TONES[grade.verdict] }, sentence(grade.verdict)),
      grade.quality && h("span", QUALITIES[grade.quality]),
      !grade.reasons.some((reason) => reason.includes("per 100")) && h("span", rate(grade)),
      grade.reasons.map((reason) => h("p.note", sentence(reason))),
    ),
    facts([
      ["Style", styleName(header)],
      ["Lot", header.lot ? lotLink("lot", header.lot) : "–"],
      header.order && ["Order", lotLink("order", header.order)],
      header.customer && ["Customer", header.customer],
      header.loom && ["Loom", header.loom],
      header.shift && ["Shift", header.shift],
      ["Started", moment(header.started)],
      ["Rules", grade.rules],
      ["Machine", header.machine ?? "–"],
      ["Length", words.length(header.length_m)],
      ["Inspected", words.length(inspected)],
      ["Width", words.across(width)],
      ["Defects", number(header.defects) + cost],
    ]),
  ];
}

/** Another roll's number is taken only with a tick, which is offered once the daemon has refused it. */
function askToRename(seen, change) {
  const tick = h("input", { type: "checkbox", name: "rerun" });
  const rerun = h("label.check", { hidden: true }, tick, "It is the same roll, inspected again");
  const withdraw = () => ((rerun.hidden = true), (tick.checked = false));
  const save = ({ number, lot }) =>
    change({ number, lot, seen, rerun: tick.checked }).catch((error) => {
      if (error.message.includes("rerun")) rerun.hidden = false;
      throw error;
    });
  const identity = { name: "number", value: seen.number, required: true, maxlength: 200, oninput: withdraw };
  ask(
    "Correct the roll's identity",
    "Save",
    save,
    field("Roll number", h("input", { ...identity, onfocus: ({ target }) => target.select() })),
    field("Lot", h("input", { name: "lot", value: seen.lot, maxlength: 200 })),
    rerun,
  );
}

export async function rollPage(signal, id) {
  const path = `rolls/${id}`;
  let words = terms(await get(`${path}/header`)); // another order may bring other units
  const [title, actions, grading] = [h("div.title"), h("div.actions"), h("section.panel.grading")];
  const [certificates, gaps, zoom] = [h("div.scroll"), h("div.scroll"), h("div.tools")];
  const [gapTools, signing, repeats] = [h("div.tools"), h("div.tools"), h("p.note.repeating")];
  let header = null;
  let record = null;
  const plots = plotRow(median);
  let closeFrom = null; // where the close-up begins, while one is shown

  const showZoom = onChange((close) =>
    fill(
      zoom,
      close
        ? button("Whole roll", () => showMap((closeFrom = null)))
        : h("span.note", "Click a defect to review it, or the cloth to see it"),
    ),
  );
  const showMap = oneAtATime(async () => {
    const from = closeFrom;
    showZoom(from != null);
    if (from == null) return map.show(record);
    const to = Math.min(from + CLOSE_UP_M, record.length_m);
    const part = { from_m: from, to_m: to };
    const [near, picture] = await Promise.all([
      get(`${path}/map`, part),
      bitmap(`${path}/overview`, part).catch(quietly),
    ]);
    map.show(near, { from, to, picture });
  });
  const map = defectMap((defect, { position_m: at }) => {
    if (defect) location.hash = `#/review/${id}/${defect}`;
    else if (record.length_m)
      showMap((closeFrom = Math.max(Math.min(at - CLOSE_UP_M / 2, record.length_m - CLOSE_UP_M), 0)));
  });

  // The buttons are made once, so that none is replaced under a finger while the roll runs.
  const change = (values) => send("PATCH", path, values).then(load);
  const hold = button("", () => change({ held: !header.held }), ".operator");
  const review = h("a.button", { href: `#/review/${id}` });
  const download = certificateLink(id, "", "pdf", null, ".button.primary");
  const cutting = h("div.tools");
  const rename = () => askToRename({ number: header.number, lot: header.lot }, change);
  const assign = () => askForOrigin("Whom it is for, and where it was woven", ORDER_NOTE, header, change);
  fill(actions, signing, button("Rename", rename, ".operator"), button("Order", assign, ".operator"), hold, cutting, review, download);
  const showLabels = onChange((labels) => [hold, review, download].map((control, at) => fill(control, labels[at])));
  const metres = h("a", { href: url(`${path}/metres`, { format: "csv" }), download: true }, "Metres as CSV");
  const showCertificates = onChange((issued) => fill(certificates, certificateTable(id, ...issued)));
  const loadCertificates = async () => showCertificates([header.state === "ended", await get(`${path}/certificates`)]);
  const showGaps = onChange(([listed]) => {
    const { list, tool } = gapList(id, listed, words, load);
    fill(gaps, list);
    fill(gapTools, tool);
  });
  const showCutting = onChange(([state, whole, standing]) =>
    fill(
      cutting,
      state === "ended" && h("a.button", { href: `#/cuts/${whole ?? id}` }, whole ? "Cut plan" : "Cut"),
      standing === "current" && h("a.button", { href: url(`${path}/label`), download: true }, "Label"),
    ),
  );
  const showSigning = onChange((overrides) => fill(signing, overruled(id, overrides, load)));
  const loadRepeats = oneAtATime(async () => {
    repeats.title = repeatText(await get(`${path}/repeats`), words);
    fill(repeats, repeats.title || null);
  });

  const load = oneAtATime(async () => {
    const [roll, fresh] = await Promise.all([get(path), get(`${path}/map`)]);
    [header, record] = [roll.header, fresh];
    words = terms(header);
    const { state, earlier_numbers: earlier } = header;
    fill(
      title,
      h("h1", "Roll ", rollName(header)),
      state !== "ended" && rollVerdict(header),
      cutStanding(header),
      earlier.length > 0 && h("small", `was ${earlier.join(", ")}`),
    );
    showLabels([
      header.held ? "Release hold" : "Hold",
      roll.unreviewed ? `Review ${number(roll.unreviewed)}` : "Review",
      state === "ended" ? "Download certificate" : "Download draft",
    ]);
    fill(grading, outcome(roll, words));
    showGaps([record.gaps, header.units]);
    showCutting([state, header.cut_from, header.piece]);
    showSigning(roll.overrides);
    loadRepeats().catch(quietly);
    const loadPlots = async () => plots.show(await get(`${path}/plots`), { from: 0, to: fresh.length_m });
    await Promise.all([showMap(), loadPlots(), loadCertificates()]);
  });

  await load();
  watchRoll(header, load, signal);
  poll(loadCertificates, signal); // they are issued in the background
  return h(
    "div.page",
    h("div.summary", title, actions),
    grading,
    panel(".map.grow", "Defect map", zoom, map.element, map.legend, repeats),
    plots.element,
    h("div.halves.records", panel("", "Certificates", h("span.links", metres), certificates), panel("", "Not inspected", gapTools, gaps)),
  );
}
