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
    if (width && height) paint(context, width, height);
  };
  new ResizeObserver(redraw).observe(element);
  return { element, redraw };
}

/** Draws scan lines as columns, so that the cloth runs from left to right as it does on the map. */
export function drawAlong(context, image, x, y, width, height) {
  context.save();
  context.transform(0, 1, 1, 0, 0, 0);
  context.imageSmoothingQuality = "high";
  context.drawImage(image, y, x, height, width);
  context.restore();
}
