// A cut plan drawn over the defect map. Cuts are dragged; positions are in the units of the plan.

import { lengthsOf } from "./cut-list.js";
import { terms } from "./format.js";
import { defectMap } from "./map.js";

const TINTS = { first: "#4ade94", second: "#ffc145", waste: "#ff8080" };
const REACH_PX = 20;
const BAND_PX = 22;

/** `moved` gets a cut's index and its new place, and `picked` a place at which no cut was near. */
export function cutMap({ moved, picked }) {
  const map = defectMap();
  const { element } = map;
  let shown = null;
  let toX = null;
  let drag = null;

  function overlay(context, x, plot) {
    const { plan, movable } = shown;
    const { metres, lengthUnit } = terms(plan);
    toX = (place) => x(place * metres);
    const band = (start, end, quality, text) => {
      const [left, right] = [Math.max(toX(start), plot.left), Math.min(toX(end), plot.left + plot.width)];
      if (right <= left) return;
      context.fillStyle = `${TINTS[quality]}1f`;
      context.fillRect(left, plot.top, right - left, plot.height);
      context.fillStyle = TINTS[quality];
      context.fillRect(left, plot.top, right - left, BAND_PX);
      context.fillStyle = "#0d1117";
      const fitting = text.find((words) => context.measureText(words).width < right - left - 18);
      if (fitting) context.fillText(fitting, (left + right) / 2, plot.top + BAND_PX / 2 + 1);
    };
    context.textAlign = "center";
    for (const { start, end, part, out, piece: { length, quality } } of lengthsOf(plan)) {
      if (out) band(start, end, "waste", ["splice"]);
      else band(start, end, quality, part ? ["sewn on"] : [`${quality}, ${length.toFixed(1)} ${lengthUnit}`, quality]);
    }
    const places = plan.cuts.map((cut, index) => (index === drag?.index ? drag.place : cut));
    const inView = places.map(toX).filter((at) => at >= plot.left && at <= plot.left + plot.width);
    const roomy = inView.length < plot.width / 25;
    context.fillStyle = "#fff";
    for (const at of inView) {
      context.fillRect(at - (roomy ? 1 : 0.25), plot.top, roomy ? 2 : 0.5, roomy ? plot.height : BAND_PX);
      context.beginPath();
      if (movable && roomy) context.roundRect(at - 5, plot.top + plot.height - 34, 10, 28, 4);
      context.fill();
    }
    if (drag) context.fillText(`${drag.place} ${lengthUnit}`, toX(drag.place) + 36, plot.top + BAND_PX + 14);
  }

  const placeOf = ({ offsetX }) => (offsetX - toX(0)) / (toX(1) - toX(0));
  function nearest({ offsetX }) {
    const away = shown?.movable && toX ? shown.plan.cuts.map((cut) => Math.abs(toX(cut) - offsetX)) : [];
    return away.indexOf(away.reduce((least, one) => Math.min(least, one), REACH_PX));
  }

  element.addEventListener("pointerdown", (event) => {
    const index = nearest(event);
    if (index < 0) return;
    drag = { index, place: shown.plan.cuts[index], grip: placeOf(event) - shown.plan.cuts[index], began: event.offsetX };
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    if (!drag || Math.abs(event.offsetX - drag.began) < 3) return;
    drag.began = -Infinity;
    const { cuts, length, settings } = shown.plan;
    const stepped = Math.round((placeOf(event) - drag.grip) / settings.step) * settings.step;
    const [least, most] = [(cuts[drag.index - 1] ?? 0) + settings.step, (cuts[drag.index + 1] ?? length) - settings.step];
    if (least <= most) drag.place = +Math.min(Math.max(stepped, least), most).toFixed(3);
    map.redraw();
  });
  element.addEventListener("mousemove", (event) => (element.style.cursor = drag || nearest(event) >= 0 ? "ew-resize" : ""));
  element.addEventListener("pointercancel", () => ((drag = null), map.redraw()));
  element.addEventListener("pointerup", (event) => {
    const done = drag;
    drag = null;
    if (done && done.place !== shown.plan.cuts[done.index]) moved(done.index, done.place);
    else if (shown?.plan && toX) picked(placeOf(event));
  });

  /** `range` has the `from` and `to` of a close-up, in metres. */
  function show(record, plan, movable, range = {}) {
    shown = { plan, movable: movable && plan != null };
    drag = null;
    map.show(record, { ...range, overlay: plan && overlay });
  }

  return { element, legend: map.legend, show };
}
