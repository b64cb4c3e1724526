"""The cloth's width to a pixel. Acquisition places each edge only to a cell."""

import math

from weftscan.kernels.greys import edge_place
from weftscan.service.model import Tile

OUTSIDE_PX, INSIDE_PX = 24, 32  # searched on each side of an edge
LEAST_CONTRAST = 12.0  # grey levels; an edge with less stays where acquisition put it


def read_width(tile: Tile, edges: tuple[int, int]) -> float:
    left, right = edges
    width_px = float(right - left)
    for x, way in ((left - OUTSIDE_PX, 1), (right - 1 + OUTSIDE_PX, -1)):
        if 0 <= x < tile.band.width_px and right - left >= INSIDE_PX and not tile.missing:
            place = edge_place(tile.pixels, x, way, OUTSIDE_PX + INSIDE_PX, LEAST_CONTRAST)
            width_px -= 0 if math.isnan(place) else place - OUTSIDE_PX
    return max(width_px, 0.0)
