import { url } from "./api.js";
import { empty, h, svg } from "./dom.js";
import { roundStep } from "./format.js";

const MARGIN_PX = 5;

/** A round length across the cloth. The picture is fitted into its container, and the bar shrinks with it. */
function scaleBar({ width, height }, mmPerPx, { mm, sizeUnit }) {
  const length = +roundStep((Math.max(width, height) * mmPerPx) / mm / 8).toPrecision(1);
  const style = { width: `calc(${(length * mm) / mmPerPx} * min(100cqw / ${width}, 100cqh / ${height}))` };
  return h("div.scale", h("i", { style }), `${length} ${sizeUnit}`);
}

/** A defect's picture, with its outline or else its box. It takes the API's detail of a defect. */
export async function markedPicture(rollId, defect, words) {
  if (!defect.picture_px)
    return empty(defect.number < 0 ? "Added by a person, so there is no picture" : "No picture is kept");
  const image = new Image();
  image.src = url(`rolls/${rollId}/defects/${defect.number}/picture`, { size: defect.box_px.join("-") });
  await image.decode().catch(() => {});
  if (!image.naturalWidth) return empty("The picture could not be loaded");
  const [left, top] = defect.picture_px;
  const [x, y, width, height] = defect.box_px;
  const mark =
    defect.outline_px?.length > 2
      ? svg("polygon", { points: defect.outline_px.map(([column, line]) => [column - left, line - top]).join(" ") })
      : svg("rect", {
          x: x - left - MARGIN_PX,
          y: y - top - MARGIN_PX,
          width: width + 2 * MARGIN_PX,
          height: height + 2 * MARGIN_PX,
          rx: 2,
        });
  const whole = { width: image.naturalWidth, height: image.naturalHeight };
  const picture = svg(
    "svg",
    { viewBox: `0 0 ${whole.width} ${whole.height}`, role: "img", "aria-label": `Picture of the ${defect.class}` },
    svg("svg", whole, svg("image", { href: image.src, ...whole }), mark),
  );
  return [picture, scaleBar(whole, defect.mm_per_px, words)];
}
