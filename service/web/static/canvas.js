import { h } from "./dom.js";

/** A canvas that fills its box and stays sharp. `paint` gets the context and the size in CSS pixels. */
export function surface(name, paint) {
  const canvas = h("canvas", { role: "img", "aria-label": name });
  const element = h("div.surface", canvas);
  const redraw = () => {
    const { clientWidth: width, clientHeight: height } = element;
    const pixels = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
    if (canvas.width !== pixels.width || canvas.height !== pixels.height) Object.assign(canvas, pixels);
    const context = canvas.getContext("2d");
    context.reset();
    context.scale(devicePixelRatio, devicePixelRatio);
    if (width && height) paint(context, width, height);
  };
  new ResizeObserver(redraw).observe(element);
  return { element, redraw };
}
