// Where to cut a roll: the best plan, a person's changes to it, and the pieces that it issues.

import { get, oneAtATime, send, url } from "./api.js";
import { cutList, lengthsOf } from "./cut-list.js";
import { cutMap } from "./cut-map.js";
import { empty, facts, fill, h, notify, onChange, panel } from "./dom.js";
import { chip, counted, number, rollName, terms } from "./format.js";
import { ask, button, field, form } from "./forms.js";
import { poll } from "./poll.js";
import { askToRewind, nextStop } from "./rewinding.js";

const CLOSE_UP_PIECES = 2; // of the greatest length
const CUT_OUT = "holes, running, seams, gaps";
const STALE = "The roll has changed since this plan was accepted. Keep its cuts, or plan it again.";

function settingsForm(usual, { lengthUnit }, plan) {
  const length = (name, label, value, least) =>
    field(`${label} (${lengthUnit})`, h("input", { name, value, type: "number", min: least, step: "any", required: true }));
  const words = (text) => text.split(",").map((word) => word.trim());
  const submit = ({ least, most, splices, margin, cut_out: cutOut }) =>
    plan({ ...usual, least: +least, most: +most, splices: +splices, margin: +margin, cut_out: words(cutOut).filter(Boolean) });
  return form(
    "form.panel.cut-settings.operator",
    submit,
    h(
      "div",
      length("least", "Least", usual?.least, 1),
      length("most", "Most", usual?.most, 1),
      field("Splices", h("input", { name: "splices", value: usual?.splices ?? 0, type: "number", min: 0, required: true })),
      field("Cut out", h("input", { name: "cut_out", value: usual?.cut_out.join(", ") ?? CUT_OUT, maxlength: 500 })),
      length("margin", "Margin", usual?.margin ?? 0, 0),
      h("button", "Plan"),
    ),
  );
}

function totals(plan) {
  const length = (value) => `${number(value, 1)} ${terms(plan).lengthUnit}`;
  return facts([
    ["First quality", length(plan.first)],
    ["Second quality", length(plan.second)],
    ["Waste", length(plan.waste)],
    ["Cuts", number(plan.cuts.length)],
    [`Against a cut every ${length(plan.settings.most)}`, `${plan.gain < 0 ? "" : "+"}${length(plan.gain)} first quality`],
  ]);
}

export async function cutsPage(signal, id) {
  const path = `rolls/${id}`;
  let [header, record, { plan: accepted, usual }] = await Promise.all(
    ["header", "map", "cut-plan"].map((what) => get(`${path}/${what}`)),
  );
  const words = terms(header);
  const [title, actions, notes] = [h("div.title"), h("div.actions"), h("p.refusal")];
  const [sums, list, zoom, rewinding] = [h("div"), h("div.scroll"), h("div.tools"), h("div.tools")];
  let draft = null; // a plan that has not been accepted
  let asked = null; // the request that gave it
  let around = null; // the middle of the close-up, while one is shown
  let trials = 0;

  /** Only the answer to the last request is shown. */
  async function attempt(request) {
    const trial = ++trials;
    try {
      const plan = await send("POST", `${path}/cut-plan/trial`, request);
      if (trial === trials) [draft, asked] = [plan, request];
    } finally {
      if (trial === trials) show();
    }
  }
  const splicedAt = () => lengthsOf(draft).filter((row) => row.out);
  function recut(cuts, spliced = splicedAt().map((row) => row.start)) {
    return attempt({ settings: draft.settings, cuts, splices: spliced.filter((at) => cuts.includes(at)) });
  }
  function keepCuts() {
    const splices = accepted.pieces.flatMap((piece) => piece.splices.map(({ start }) => start));
    return attempt({ settings: accepted.settings, cuts: accepted.cuts, splices });
  }
  const editing = {
    move(index, place) {
      if (!Number.isFinite(place)) return show();
      const cuts = draft.cuts.with(index, place);
      return recut(cuts, splicedAt().map((row) => cuts[row.index - 1]));
    },
    add: (place) => recut([...draft.cuts, place].sort((a, b) => a - b)),
    remove(index) {
      const kept = splicedAt().filter((row) => row.index !== index);
      return recut(draft.cuts.toSpliced(index, 1), kept.map((row) => row.start));
    },
    splice(start, wanted) {
      const others = splicedAt().map((row) => row.start);
      return recut(draft.cuts, wanted ? [...others, start] : others.filter((at) => at !== start));
    },
  };

  const map = cutMap({ moved: editing.move, picked: (place) => showMap((around = place * terms(draft ?? accepted).metres)) });
  const showZoom = onChange(([close, movable]) =>
    fill(
      zoom,
      h("span.note", movable && "Drag a cut to move it. ", !close && "Click the cloth to look closer."),
      close && button("Whole roll", () => showMap((around = null))),
    ),
  );
  const showMap = oneAtATime(async () => {
    const plan = draft ?? accepted;
    showZoom([around != null, draft != null]);
    if (around == null) return map.show(record, plan, draft != null);
    const span = Math.min(CLOSE_UP_PIECES * plan.settings.most * terms(plan).metres, record.length_m / 4);
    const from = Math.max(Math.min(around - span / 2, record.length_m - span), 0);
    map.show(await get(`${path}/map`, { from_m: from, to_m: from + span }), plan, draft != null, { from, to: from + span });
  });

  function accept() {
    const pieces = counted(draft.pieces.filter((piece) => piece.quality !== "waste").length, "piece");
    const request = { ...asked, changes: draft.changes };
    async function issue() {
      accepted = await send("PUT", `${path}/cut-plan`, request);
      draft = null;
      show();
    }
    const replaces = accepted ? " The pieces of the earlier plan are withdrawn." : "";
    ask("Accept the plan", "Issue the pieces", issue, h("p", `This issues ${pieces}, each as a roll.${replaces}`));
  }
  function withdraw() {
    const confirmed = () => send("DELETE", `${path}/cut-plan`).then(() => show((accepted = null)));
    ask("Withdraw the plan", "Withdraw", confirmed, h("p", "Its pieces' certificates will say that they are withdrawn."));
  }
  const showStop = onChange((stop) => fill(rewinding, stop?.roll_id === id && nextStop(stop, words, showStop)));

  function show() {
    const plan = draft ?? accepted;
    const stale = accepted?.accepted.standing === "stale";
    const standing = draft ? chip("Not accepted", "info") : stale ? chip("Stale", "bad") : chip("Accepted", "good");
    fill(title, h("h1", "Cut roll ", h("a", { href: `#/rolls/${id}` }, rollName(header))), plan && standing);
    const issued = !draft && accepted;
    fill(
      actions,
      draft && asked.cuts && button("Best plan", () => attempt({ settings: draft.settings })),
      draft && accepted && button("Accepted plan", () => show((draft = null))),
      draft && button("Accept", accept, ".primary"),
      issued && stale && accepted.units === header.units && button("Keep the cuts", keepCuts, ".operator"),
      issued && button("Withdraw", withdraw, ".operator"),
      issued && !stale && button("Rewinding table", () => askToRewind(id, showStop)),
      issued && !stale && h("a.button.primary", { href: url(`${path}/cut-plan/labels`), download: true }, "All labels"),
    );
    const unproven = draft && !asked.cuts && !draft.exact && "This plan is not shown to be the best.";
    fill(notes, [issued && stale && STALE, unproven, ...(plan?.notes ?? [])].filter(Boolean).join(" ") || null);
    fill(sums, plan && totals(plan));
    fill(list, plan ? cutList(plan, draft && editing) : empty("No plan yet"));
    if (!plan) around = null;
    showMap();
  }

  async function follow() {
    const [now, { next_stop: stop }] = await Promise.all([get(`${path}/header`), get("rewinding")]);
    showStop(stop);
    if (JSON.stringify(now) === JSON.stringify(header)) return;
    [record, { plan: accepted }] = await Promise.all([get(`${path}/map`), get(`${path}/cut-plan`)]);
    header = now;
    if (!draft || draft.changes === now.changes) return show();
    notify("the roll has changed, so the pieces are graded again", "warn");
    await attempt(asked);
  }

  show();
  poll(follow, signal);
  return h(
    "div.page.cuts",
    h("div.summary", title, actions),
    settingsForm(usual, words, (settings) => attempt({ settings })),
    panel(".map", "Plan", zoom, map.element, map.legend),
    h("section.panel.grow", h("header", sums, rewinding), notes, list),
  );
}

/** For a roll's own page and the history: how its cut plan stands, or the one that it came from. */
export function cutStanding({ cut_plan: plan, piece }) {
  if (plan === "stale" || piece === "stale") return chip("Stale plan", "bad");
  return piece === "withdrawn" ? chip("Withdrawn", "bad") : plan === "current" && chip("Cut", "");
}
