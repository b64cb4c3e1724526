"""A plain name for a defect, from its shape and polarity alone."""

import numpy as np

from drivers.camera import Scale
from service.model import Box, Picture

LINE_RATIO = 4.0
LEAST_LINE_MM = 8.0
LEAST_STAIN_MM = 8.0
HOLE_CONTRAST = 0.45  # share of the cloth's grey


def plain_name(box: Box, picture: Picture | None, edges: tuple[int, int], scale: Scale) -> str:
    """One of hole, warp line, weft line, spot, stain and seam."""
    along, across = box.lines * scale.mm_per_line, box.width * scale.mm_per_px
    if along >= max(LINE_RATIO * across, LEAST_LINE_MM):
        return "warp line"
    if across >= max(LINE_RATIO * along, LEAST_LINE_MM):
        return "weft line"
    if picture is not None:
        x, line = max(box.x - picture.x, 0), max(box.line - picture.line, 0)
        inside = picture.pixels[line : line + box.lines, x : x + box.width]
        grey = float(np.median(picture.pixels[::4, ::4]))
        if inside.size and np.mean(np.abs(inside - grey) > HOLE_CONTRAST * grey) > 0.25:
            return "hole"
    return "stain" if min(along, across) >= LEAST_STAIN_MM else "spot"
