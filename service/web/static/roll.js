// One roll: its grade, its map and its certificates.

import { bitmap, get, oneAtATime, quietly, send, url } from "./api.js";
import { empty, facts, fill, h, panel, sentence, table } from "./dom.js";
import { listen } from "./feed.js";
import { VERDICT_TONES, moment, number, rate, rollName, rollVerdict, styleName, verdict } from "./format.js";
import { ask, button, field } from "./forms.js";
import { defectMap } from "./map.js";

const CLOSE_UP_M = 10;
const MOST_GAPS = 200;

export async function rollPage(signal, id) {
  const path = `rolls/${id}`;
  const [summary, grading, certificates, gaps, zoom] = [
    "div.summary",
    "section.panel.grading",
    "div.scroll",
    "div.scroll",
    "div.tools",
  ].map((selector) => h(selector));
  let record = null;

  async function closeUp(from) {
    const to = Math.min(from + CLOSE_UP_M, record.length_m);
    const part = { from_m: from, to_m: to };
    const [near, picture] = await Promise.all([
      get(`${path}/map`, part),
      bitmap(`${path}/overview`, part).catch(quietly),
    ]);
    map.show(near, { from, to, picture });
    fill(zoom, button("Whole roll", showWhole));
  }

  function showWhole() {
    map.show(record);
    fill(zoom, h("span.note", "Click a defect to review it, or the cloth to see it"));
  }

  const map = defectMap((defect, { position_m: at }) => {
    if (defect) location.hash = `#/review/${id}/${defect}`;
    else if (record.length_m) closeUp(Math.max(Math.min(at - CLOSE_UP_M / 2, record.length_m - CLOSE_UP_M), 0));
  });

  const link = (text, format, revision, kind = "") =>
    h(
      `a${kind}`,
      {
        href: url(`${path}/certificate`, { format, revision }),
        ...(format === "html" ? { target: "_blank" } : { download: true }),
      },
      text,
    );
  const change = (values) => send("PATCH", path, values).then(load);

  function askToRename(header) {
    ask(
      "Correct the roll's identity",
      "Save",
      change,
      field("Roll number", h("input", { name: "number", value: header.number, required: true, maxlength: 200 })),
      field("Lot", h("input", { name: "lot", value: header.lot, maxlength: 200 })),
    );
  }

  const load = oneAtATime(async () => {
    const [roll, revisions, fresh] = await Promise.all([get(path), get(`${path}/certificates`), get(`${path}/map`)]);
    const { header, grade } = roll;
    record = fresh;
    showWhole();
    fill(
      summary,
      h("h1", "Roll ", rollName(header)),
      header.state !== "ended" && rollVerdict(header),
      h(
        "div.actions",
        button("Rename", () => askToRename(header), ".operator"),
        button(header.held ? "Release hold" : "Hold", () => change({ held: !header.held }), ".operator"),
        h("a.button", { href: `#/review/${id}` }, roll.unreviewed ? `Review ${number(roll.unreviewed)}` : "Review"),
        link(header.state === "ended" ? "Download certificate" : "Download draft", "pdf", null, ".button.primary"),
      ),
    );
    fill(
      grading,
      h(
        "div.outcome",
        h("strong", { "data-tone": VERDICT_TONES[grade.verdict] }, sentence(grade.verdict)),
        !grade.reasons.some((reason) => reason.includes("per 100")) && h("span", rate(grade)),
        grade.reasons.map((reason) => h("p.note", sentence(reason))),
      ),
      facts([
        ["Style", styleName(header)],
        ["Lot", header.lot || "–"],
        ["Started", moment(header.started)],
        ["Rules", grade.rules],
        ["Length", `${number(header.length_m, 2)} m`],
        ["Inspected", `${number(roll.inspected_m, 2)} m`],
        ["Width", `${number(roll.width_mm)} mm`],
        ["Defects", `${number(header.defects)}, for ${number(grade.points)} points`],
      ]),
    );
    fill(
      certificates,
      revisions.length
        ? table(
            [
              ["No.", ({ revision }) => revision, "number"],
              ["Issued", ({ issued }) => moment(issued)],
              ["Verdict", (revision) => verdict(revision.verdict)],
              [
                "",
                ({ revision }) =>
                  h(
                    "span.links",
                    ["pdf", "html", "csv", "json"].map((format) => link(format.toUpperCase(), format, revision)),
                  ),
              ],
            ],
            revisions.toSorted((a, b) => b.revision - a.revision),
          )
        : empty(header.state === "ended" ? "The certificate is being made" : "Issued when the roll ends"),
    );
    fill(
      gaps,
      record.gaps.length
        ? table(
            [
              ["From", (gap) => `${number(gap.start_m, 2)} m`, "number"],
              ["Length", (gap) => (gap.length_known ? `${number(gap.end_m - gap.start_m, 2)} m` : "unknown"), "number"],
              ["Cause", (gap) => sentence(gap.cause), "wide"],
            ],
            record.gaps.slice(0, MOST_GAPS),
          )
        : empty("No gaps"),
    );
    known = { state: header.state, revisions: revisions.length };
  });

  let known;
  await load();
  // Certificates are issued in the background, with no event.
  const timer = setInterval(async () => {
    if (signal.aborted) return clearInterval(timer);
    const revisions = await get(`${path}/certificates`).catch(quietly);
    if (revisions && revisions.length !== known.revisions) load().catch(quietly);
  }, 1000);
  listen(
    "line",
    (line) => line && known.state === "open" && line.state.roll_id !== id && load().catch(quietly),
    signal,
  );

  return h(
    "div.page",
    summary,
    grading,
    panel(".map.grow", "Defect map", zoom, map.element, map.legend),
    h("div.halves", panel("", "Certificates", null, certificates), panel("", "Not inspected", null, gaps)),
  );
}
