// The page that stays open: state, figures, map, cloth and the latest pictures.

import { bitmap, get, oneAtATime, quietly, url } from "./api.js";
import { surface } from "./canvas.js";
import { choice, empty, fill, h, onChange, panel } from "./dom.js";
import { headline, listen } from "./feed.js";
import { VERDICT_TONES, className, number, terms } from "./format.js";
import { defectMap } from "./map.js";
import { newest, plotRow } from "./plots.js";
import { rollControls } from "./roll-controls.js";

const PICTURES = 8;
const RELOAD_MS = 1000;
const VERDICTS = { pass: "Passing", fail: "Failing", incomplete: "Incomplete" };
const WINDOWS = [5, 20, 100, 500]; // in metres or yards
let windowLength = 20;

function figure(name) {
  const [heading, value, note] = [h("h2", name), h("strong", "–"), h("small")];
  const draw = onChange(([text, below = "", tone = "", title = name]) => {
    fill(heading, title);
    fill(value, text).dataset.tone = tone;
    fill(note, below);
  });
  const show = (...parts) => draw(parts);
  return { element: h("div.panel.figure", { role: "group", "aria-label": name }, heading, value, note), show };
}

function clothView() {
  let image = null;
  let stretch = 1;
  const caption = h("span.note");
  const { element, redraw } = surface("The passing cloth", (context, width, height) => {
    if (!image) return;
    const length = (image.height / image.width) * width * stretch;
    context.drawImage(image, 0, height - length, width, length);
  });
  const load = oneAtATime(async (state, words) => {
    const fresh = await bitmap("line/view").catch(quietly);
    image?.close();
    image = fresh;
    stretch = state.mm_per_line / state.mm_per_px;
    const [left, right] = state.edges_px ?? [];
    fill(caption, state.edges_px && `${words.across((right - left) * state.mm_per_px)} wide`);
    redraw();
  });
  const moved = onChange(([state, words]) => state.travelled_m > 0 && load(state, words));
  return { element: panel(".cloth", "Cloth", caption, element), show: (state, words) => moved([state, words]) };
}

function card(rollId, defect, words) {
  const picture = url(`rolls/${rollId}/defects/${defect.number}/picture`, { size: defect.box_px.join("-") });
  return h(
    "a.card",
    { href: `#/review/${rollId}/${defect.number}`, class: !defect.counts && "dismissed" },
    h("div.picture", h("img", { src: picture, alt: "", onerror: ({ target }) => target.remove() })),
    className(defect.class),
    h("small", `${words.length(defect.position_m)} · ${words.size(defect)}`),
  );
}

export async function livePage(signal) {
  const controls = await rollControls(signal);
  const status = h("div.status", { role: "status" }, h("strong", "Connecting"));
  const [speed, length, defects, grade] = ["Speed", "Length", "Defects", "Grade"].map(figure);
  const cloth = clothView();
  const plots = plotRow(newest);
  const album = h("div.album", empty("No defects in this roll"));
  let state = null;
  let words = terms(); // those of the last roll's rules
  let record = null;
  let loadedAt = 0;
  let cards = new Map();

  const map = defectMap((id) => id && (location.hash = `#/review/${state.roll_id}/${id}`));
  const range = () => {
    const windowM = windowLength * words.metres;
    const to = Math.max(state.length_m + windowM * 0.02, windowM);
    return { from: to - windowM, to };
  };

  function drawMap() {
    const blank = { units: words.units, web_mm: state.width_px * state.mm_per_px, edges: [], gaps: [], marks: [] };
    const shown = record?.id === state.roll_id ? record.map : blank;
    const last = shown.edges.at(-1);
    // Clean cloth is stored only about once a second.
    const ahead =
      last && state.status === "inspecting" && last[1] > shown.length_m - 0.01
        ? [[last[1], state.length_m, last[2], last[3]]]
        : [];
    map.show({ ...shown, edges: [...shown.edges, ...ahead] }, range());
    plots.show(record?.id === state.roll_id ? record.plots : null, range());
  }

  const showAlbum = onChange(([id, latest]) => {
    const old = cards;
    cards = new Map(
      latest
        .map((defect) => JSON.stringify([id, defect]))
        .map((key, at) => [key, old.get(key) ?? card(id, latest[at], words)]),
    );
    fill(album, cards.size ? [...cards.values()] : empty("No defects in this roll"));
  });

  const load = oneAtATime(async () => {
    const id = state.roll_id;
    loadedAt = performance.now();
    if (id == null) return;
    const [fresh, measured, latest] = await Promise.all([
      get(`rolls/${id}/map`, { from_m: range().from.toFixed(2) }),
      get(`rolls/${id}/plots`, { from_m: range().from.toFixed(2) }),
      get(`rolls/${id}/defects`, { order: "newest", limit: PICTURES }),
    ]);
    if (id !== state.roll_id) return;
    record = { id, map: fresh, plots: measured };
    showAlbum([id, latest]);
    drawMap();
  });

  const zoom = h("div");
  const showZoom = onChange((unit) => {
    const options = WINDOWS.map((length) => [`${length} ${unit}`, length]);
    fill(zoom, choice(options, windowLength, (length) => ([windowLength, loadedAt] = [length, 0])));
  });
  showZoom(words.lengthUnit);

  const showStatus = onChange(
    ({ title, hint, tone }) => (fill(status, h("strong", title), h("span", hint)).dataset.tone = tone),
  );
  listen(
    "line",
    (line) => {
      showStatus(headline(line));
      if (!line) return;
      const newRoll = line.state.roll_id !== state?.roll_id;
      const news = newRoll || line.state.defects !== state.defects;
      if (newRoll) showAlbum([line.state.roll_id, []]);
      ({ state } = line);
      const { roll } = line;
      if (roll) words = terms(roll);
      const { inLengthUnits, lengthUnit } = words;
      showZoom(lengthUnit);
      const rounded = (value) => number(value, value < 1000 ? 1 : 0);
      speed.show(number(inLengthUnits(state.speed_m_per_min)), `${lengthUnit}/min`);
      length.show(rounded(inLengthUnits(state.length_m)), lengthUnit);
      defects.show(number(roll?.defects ?? 0), "in this roll");
      if (roll) grade.show(rounded(roll.points_per_100), VERDICTS[roll.verdict], VERDICT_TONES[roll.verdict], words.per100);
      else grade.show("–");
      cloth.show(state, words);
      drawMap();
      if (news || performance.now() - loadedAt > RELOAD_MS) load().catch(quietly);
    },
    signal,
  );

  return h(
    "div.live",
    status,
    h(
      "div.figures",
      [speed, length, defects, grade].map(({ element }) => element),
    ),
    panel(".map", "Defect map", zoom, map.element, map.legend),
    plots.element,
    h("div.side", cloth.element, controls),
    panel(".latest", "Latest defects", null, album),
  );
}
