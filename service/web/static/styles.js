// The styles, and their versions.

import { get, oneAtATime, quietly, send } from "./api.js";
import { empty, facts, fill, h, notify, onChange, panel, table } from "./dom.js";
import { listen } from "./feed.js";
import { moment, number } from "./format.js";
import { ask, button } from "./forms.js";
import { askToLearn } from "./learning.js";
import { askToTeach } from "./lesson.js";
import { poll } from "./poll.js";
import { trialPanel } from "./trial.js";

function stylePanel(style, save) {
  const smallest = (kind) => (style.smallest_mm[kind] == null ? "none found" : `${style.smallest_mm[kind]} mm`);
  return panel(
    "",
    `${style.name}, version ${style.version}`,
    [
      button("Learn from review", () => askToLearn(style, () => save("styles/learn")), ".operator"),
      button("Teach again", () => askToTeach(style.name), ".operator"),
    ],
    facts([
      ["Taught on", `${number(style.taught_m2, 1)} m²`],
      ...["hole", "line", "stain"].map((kind) => [`Smallest ${kind}`, smallest(kind)]),
      ["Dismissals learnt", style.learnt_dismissals ? number(style.learnt_dismissals) : "None"],
    ]),
    !style.can_pass &&
      h("p.refusal", "This style cannot see a small hole, a line or a stain in its cloth, so it passes no roll."),
  );
}

const settingsText = (version) =>
  [
    `Sensitivity ${number(version.sensitivity, 2)}`,
    version.least_mm && `least size ${version.least_mm} mm`,
    version.classifier && `classifier ${version.classifier}`,
    version.learnt_dismissals && `${number(version.learnt_dismissals)} dismissals learnt`,
    !version.can_pass && "passes no roll",
  ]
    .filter(Boolean)
    .join(", ");

function versionRow(version, newest, save) {
  const askToRestore = () =>
    ask(
      `Restore version ${version.version}?`,
      `Save as version ${newest.version + 1}`,
      () => save("styles/restore", { restore: version.version }),
      h("p", `${settingsText(version)}, as it was taught then.`),
      h("p.note", "It is saved as the next version, so the present one is kept too."),
    );
  const restore = version.version !== newest.version && button("Restore", askToRestore, ".operator");
  if (restore) restore.ariaLabel = `Restore version ${version.version}`;
  return h(
    "div.version",
    h("div", h("strong", version.version), " · ", moment(version.saved), h("p.note", settingsText(version))),
    restore,
  );
}

export async function stylesPage(signal) {
  const [list, history, detail] = [h("div.scroll"), h("div.scroll"), h("div.page")];
  let chosen = (await get("line").catch(quietly))?.state.style;
  let shown = null; // the style, at the version that changes here are made to
  let trial = null;
  let saving = false;
  let toldOf = null;

  /** Saves a change of the version that `style` is. If that is outdated, the page goes on from the newest. */
  async function saveChange(style, path, change) {
    try {
      const answer = await send("POST", path, { name: style.name, version: style.version, ...change });
      const { version } = answer.saved ?? answer;
      if (version === style.version) notify(`Version ${version} is that already`, "info");
      else notify(`Version ${version} is saved, and applies from the next roll`);
    } catch (error) {
      if (error.status !== 409) throw error;
      notify(error.message, "bad");
    }
    await load();
    document.querySelector("dialog")?.close();
    if (!document.activeElement.closest("main")) list.querySelector("[aria-selected=true] button").focus();
  }

  const showList = onChange(([styles, selected]) => {
    const row = ({ name }) => ({ "aria-selected": String(name === selected), onclick: () => load((chosen = name)) });
    const columns = [
      ["Name", ({ name }) => h("button.plain", name), "wide"],
      ["Version", ({ version }) => version, "number"],
    ];
    fill(list, styles.length > 0 && table(columns, styles, row));
  });

  const load = oneAtATime(async () => {
    const styles = await get("styles");
    const style = styles.find(({ name }) => name === chosen) ?? styles[0];
    showList([styles, style?.name]);
    if (!style) return fill(detail, h("section.panel.grow", empty("No style yet. Run some cloth and teach one.")));
    function save(path, change) {
      saving = true;
      return saveChange(style, path, change).finally(() => (saving = false));
    }
    const [versions, fresh] = await Promise.all([
      get("styles/versions", { name: style.name }),
      trialPanel(style, (settings) => save("styles", settings)),
    ]);
    [shown, trial, chosen] = [style, fresh, style.name];
    fill(
      history,
      versions.map((version) => versionRow(version, style, save)),
    );
    fill(detail, stylePanel(style, save), trial.element);
  });

  /** Settings that are being tried are not swept away, but can no longer be saved. */
  async function followOthers() {
    const styles = await get("styles");
    const newest = shown ? styles.find(({ name }) => name === shown.name) : styles[0];
    if (saving || (shown && shown.name !== chosen)) return;
    showList([styles, chosen]);
    if (!newest || newest.version <= shown?.version) return;
    const news = `Version ${newest.version} of ${newest.name} has just been saved`;
    if (news !== toldOf) notify((toldOf = news), "warn");
    if (!trial?.edited()) await load();
  }

  await load();
  poll(followOthers, signal);
  listen("news", ({ kind, text }) => kind === "taught" && !trial?.edited() && load((chosen = text)), signal);
  const teach = button("Teach style", () => askToTeach(), ".primary.operator");
  return h(
    "div.styles",
    h("div.page", panel(".grow", "Styles", teach, list), panel(".grow", "Versions", null, history)),
    detail,
  );
}
