// The defect map: along the roll from left to right, and across the web downwards, in the units of its rules.

import { surface } from "./canvas.js";
import { fill, h, onChange } from "./dom.js";
import { className, colour, roundStep, terms } from "./format.js";

const INK = { text: "#93a1b3", grid: "#ffffff12", web: "#0d1117", cloth: "#27323f", edge: "#66788e", gap: "#ffc145" };
const REACH_PX = 20; // so that the smallest mark is a target of 40 px
const MOST_IN_LEGEND = 8;

function ticks(from, to, most) {
  const step = roundStep((to - from) / Math.max(most, 1));
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, index) => +((first + index) * step).toFixed(3));
}

function drawCloth(context, { edges }, x, y) {
  context.fillStyle = INK.cloth;
  context.strokeStyle = INK.edge;
  context.lineWidth = 1.5;
  const pieces = [];
  edges.forEach((edge, at) => (edge[0] - edges[at - 1]?.[1] < 0.002 ? pieces.at(-1).push(edge) : pieces.push([edge])));
  for (const piece of pieces) {
    const side = (column) => [
      [piece[0][0], piece[0][column]],
      ...piece.map((edge) => [(edge[0] + edge[1]) / 2, edge[column]]),
      [piece.at(-1)[1], piece.at(-1)[column]],
    ];
    const trace = (points) => {
      context.beginPath();
      for (const [along, across] of points) context.lineTo(x(along), y(across));
    };
    trace([...side(2), ...side(3).reverse()]);
    context.fill();
    for (const column of [2, 3]) {
      trace(side(column));
      context.stroke();
    }
  }
}

/** Scan lines become columns, since the cloth runs from left to right. */
function drawPicture(context, picture, { left, top, width, height }) {
  context.save();
  context.transform(0, 1, 1, 0, 0, 0);
  context.drawImage(picture, top, left, height, width);
  context.restore();
}

function drawGaps(context, { gaps }, x, y) {
  if (!gaps.length) return;
  const tile = new OffscreenCanvas(8, 8).getContext("2d");
  tile.strokeStyle = INK.gap;
  tile.stroke(new Path2D("M0 8L8 0"));
  context.fillStyle = context.createPattern(tile.canvas, "repeat");
  context.strokeStyle = INK.gap;
  context.lineWidth = 1;
  for (const gap of gaps) {
    const box = [
      x(gap.start_m),
      y(gap.from_mm),
      Math.max(x(gap.end_m) - x(gap.start_m), 3),
      y(gap.to_mm) - y(gap.from_mm),
    ];
    context.fillRect(...box);
    context.strokeRect(...box);
  }
}

/**
 * `pick` gets the number of the defect that was clicked, if any, and the place.
 * `show` takes the API's map, and optionally from, to, selected, gained, lost, picture and overlay,
 * which paints over the cloth and under the defects.
 */
export function defectMap(pick) {
  let view = null;
  let spots = [];
  let placeAt = null;
  const legend = h("div.legend");
  const showLegend = onChange(({ names, gaps, thinned }) =>
    fill(
      legend,
      names.map(className),
      gaps && h("span.class", h("i.gap"), "not inspected"),
      thinned && h("span", "worst only"),
    ),
  );

  function paint(context, width, height) {
    if (!view?.map.web_mm) return;
    const { map, from = 0, to = Math.max(map.length_m, 0.1), selected, gained = [], lost = new Set(), picture } = view;
    const font = parseFloat(getComputedStyle(element).fontSize) * 0.8;
    const plot = { left: font * 5.4, top: font * 0.6, width: width - font * 7.2, height: height - font * 2.6 };
    const x = (position) => plot.left + ((position - from) / (to - from)) * plot.width;
    const y = (place) => plot.top + (place / map.web_mm) * plot.height;
    placeAt = (px, py) => ({
      position_m: from + ((px - plot.left) / plot.width) * (to - from),
      across_mm: ((py - plot.top) / plot.height) * map.web_mm,
    });
    const { lengthUnit, sizeUnit, metres, mm, length: lengthText } = terms(map);
    const along = ticks(from / metres, to / metres, plot.width / (font * 6));
    const across = ticks(0, map.web_mm / mm, plot.height / (font * 2.6));
    Object.assign(context, {
      font: `${font}px system-ui, sans-serif`,
      fillStyle: INK.text,
      textBaseline: "middle",
      textAlign: "center",
    });
    for (const tick of along) context.fillText(`${tick} ${lengthUnit}`, x(tick * metres), height - font * 0.7);
    context.textAlign = "right";
    for (const tick of across) context.fillText(`${tick} ${sizeUnit}`, plot.left - font * 0.6, y(tick * mm));

    context.rect(plot.left, plot.top, plot.width, plot.height);
    context.clip();
    context.fillStyle = INK.web;
    context.fill();
    drawCloth(context, map, x, y);
    if (picture) drawPicture(context, picture, plot);
    context.fillStyle = INK.grid;
    for (const tick of along) context.fillRect(Math.round(x(tick * metres)), plot.top, 1, plot.height);
    for (const tick of across) context.fillRect(plot.left, Math.round(y(tick * mm)), plot.width, 1);
    drawGaps(context, map, x, y);
    view.overlay?.(context, x, plot);

    const least = font * (map.marks.length + gained.length > 300 ? 0.45 : 0.9);
    const draw = ([id, position, centre, length, breadth, name, counts], isGained) => {
      const sides = [x(position + length / 1000) - x(position), y(breadth) - y(0)];
      const thinnest = Math.max(...sides) > 2 * least ? 0.6 * least : least;
      const [long, wide] = sides.map((side) => Math.max(side, thinnest));
      const box = [x(position + length / 2000) - long / 2, y(centre) - wide / 2, long, wide];
      const solid = counts && !lost.has(id);
      Object.assign(context, {
        fillStyle: colour(name),
        lineWidth: 1.5,
        strokeStyle: isGained ? "#fff" : solid ? INK.web : INK.text,
      });
      context.beginPath();
      context.roundRect(...box, isGained ? 0 : least / 2);
      if (solid) context.fill();
      context.stroke();
      if (id === selected) {
        Object.assign(context, { strokeStyle: "#fff", lineWidth: 2 });
        context.beginPath();
        context.roundRect(box[0] - 5, box[1] - 5, long + 10, wide + 10, least);
        context.stroke();
      }
      return { id, box, title: `${name} at ${lengthText(position)}` };
    };
    for (const mark of gained) draw(mark, true);
    spots = map.marks.toReversed().map((mark) => draw(mark, false));
  }

  function spotAt({ offsetX, offsetY }) {
    const away = ({ box: [left, top, width, height] }) =>
      Math.hypot(
        Math.max(left - offsetX, 0, offsetX - left - width),
        Math.max(top - offsetY, 0, offsetY - top - height),
      );
    return spots.filter((spot) => away(spot) < REACH_PX).sort((a, b) => away(a) - away(b))[0];
  }

  const { element, redraw } = surface("Defect map", paint);
  element.addEventListener(
    "click",
    (event) => placeAt && pick?.(spotAt(event)?.id, placeAt(event.offsetX, event.offsetY)),
  );
  element.addEventListener("mousemove", (event) => {
    const spot = spotAt(event);
    element.title = spot?.title ?? "";
    element.style.cursor = spot && pick ? "pointer" : "";
  });

  function show(map, options = {}) {
    view = map && { map, ...options };
    spots = [];
    const names = [...new Set([...(map?.marks ?? []), ...(options.gained ?? [])].map((mark) => mark[5]))];
    showLegend({ names: names.slice(0, MOST_IN_LEGEND).sort(), gaps: map?.gaps.length > 0, thinned: map?.thinned });
    redraw();
  }

  return { element, legend, show, redraw };
}
