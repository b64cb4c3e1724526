// Width, shade, barré, skew, bow and density along the roll, as a row of small plots.

import { surface } from "./canvas.js";
import { fill, h, onChange } from "./dom.js";
import { number } from "./format.js";

const TITLES = ["Width", "Shade", "Barré", "Skew and bow", "Density"];
const LINES = ["#7cb8ff", "#ffd166", "#5eead4"];
const INK = { ground: "#0d1117", text: "#93a1b3", offLimits: "#ff6b6b48" };
const NO_COLOUR = "Shade is grey; colour is not measured.";

const known = (values) => values.filter((value) => value != null);
export const newest = (values) => known(values.slice(-2)).at(-1);
export const median = (values) => known(values).toSorted((a, b) => a - b)[known(values).length >> 1];

function paint(context, width, height, { plot, spans, from, to }) {
  const x = (along) => ((along - from) / (to - from)) * width;
  const y = (value) => 3 + ((plot.high - value) / (plot.high - plot.low)) * (height - 6);
  context.fillStyle = INK.offLimits;
  context.beginPath();
  for (const at of plot.off_limits) context.rect(x(spans[at][0]), 0, Math.max(x(spans[at][1]) - x(spans[at][0]), 1), height);
  context.fill();
  context.lineWidth = 1.5;
  plot.series.forEach(({ values }, line) => {
    context.strokeStyle = LINES[line];
    context.beginPath();
    values.forEach((value, at) => {
      if (value == null) return;
      context[values[at - 1] == null ? "moveTo" : "lineTo"](x(spans[at][0]), y(value));
      context.lineTo(x(spans[at][1]), y(value));
    });
    context.stroke();
  });
  if (!plot.series.some(({ values }) => known(values).length)) return;
  context.fillStyle = INK.text;
  context.font = "10px system-ui, sans-serif";
  context.fillText(number(plot.high, plot.digits), 2, 10);
  context.fillText(number(plot.low, plot.digits), 2, height - 3);
}

function smallPlot(title, pick) {
  let shown = null;
  const [unit, figures] = [h("small"), h("p")];
  const { element, redraw } = surface(`${title} along the roll`, (context, width, height) => {
    context.fillStyle = INK.ground;
    context.fillRect(0, 0, width, height);
    if (shown) paint(context, width, height, shown);
  });
  const showFigures = onChange(([units, lines]) => {
    fill(unit, units);
    const figure = ([name, text], line) =>
      h("span", { title: name, style: { color: LINES[line] } }, name && h("small", lines.length > 2 ? name[0].toUpperCase() : name), text);
    fill(figures, lines.some(([, text]) => text !== "–") ? lines.map(figure) : h("small", "Not measured"));
  });
  const show = (fresh) => {
    shown = fresh;
    const { unit: units, digits, series = [] } = fresh?.plot ?? {};
    const text = (value) => (value == null ? "–" : number(+value.toFixed(digits) + 0, digits));
    showFigures([units, series.map(({ name, values }) => [name, text(pick(values))])]);
    redraw();
  };
  const heading = h("h2", title === "Shade" ? "Shade, not colour" : title, unit);
  const hint = title === "Shade" && NO_COLOUR;
  return { element: h("div.plot", { role: "group", "aria-label": title, title: hint }, heading, figures, element), show };
}

/** `pick` chooses the figure that stands over each line. `show` takes the answer of `rolls/ID/plots`, or null. */
export function plotRow(pick) {
  const plots = TITLES.map((title) => smallPlot(title, pick));
  const note = h("p.note");
  const showNote = onChange((text) => (fill(note, text || null).title = text));
  const show = (record, range) => {
    plots.forEach((plot, at) => plot.show(record && { plot: record.plots[at], spans: record.spans_m, ...range }));
    showNote(record?.notes.join(" ") ?? "");
  };
  show(null);
  const parts = plots.map(({ element }) => element);
  return { element: h("section.panel.plots", { "aria-label": "Measurements" }, h("div", parts), note), show };
}
