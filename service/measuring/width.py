"""The cloth's width to a fraction of a pixel. Acquisition places each edge only to a cell."""

import math

from weftscan.kernels.greys import column_means, edge_place
from weftscan.service.model import Tile

OUTSIDE_PX, INSIDE_PX = 24, 24  # searched on each side of an edge
LEAST_CONTRAST = 12.0  # grey levels; an edge with less stays where acquisition put it


def read_width(tile: Tile, edges: tuple[int, int]) -> float:
    left, right = edges
    width_px = float(right - left)
    for x, end_x, way in ((left - OUTSIDE_PX, left + INSIDE_PX, 1), (right - INSIDE_PX, right + OUTSIDE_PX, -1)):
        if x >= 0 and end_x <= tile.band.width_px and not tile.missing:
            place = edge_place(column_means(tile.pixels, x, end_x)[::way].copy(), LEAST_CONTRAST)
            width_px -= 0 if math.isnan(place) else place - OUTSIDE_PX
    return max(width_px, 0.0)
