import { h } from "./dom.js";

/** A canvas that fills its box and stays sharp. `paint` gets the context and the size in CSS pixels. */
export function surface(name, paint) {
  const canvas = h("canvas", { role: "img", "aria-label": name });
  const element = h("div.surface", canvas);
  const redraw = () => {
    const { clientWidth: width, clientHeight: height } = element;
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.imageSmoothingQuality = "high";
    if (width && height) paint(context, width, height);
  };
  new ResizeObserver(redraw).observe(element);
  return { element, redraw };
}
