"""The grey of a tile's cloth and of the background beside it."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from weftscan.kernels.greys import column_means, lane_rows, zone_means
from weftscan.kernels.jit import F32, F64, U8
from weftscan.kernels.shading import CELL
from weftscan.service.model import LANES, Tile

LANE_CELLS = 24  # narrow, so that skew does not blur the bars
FRINGE_PX, BACKGROUND_PX = 24, (16, 128)  # left out beside an edge; and the least and the most that is measured
READABLE = (10.0, 250.0)  # a darker background is mostly the sensor's dark level, and a lighter one is saturated
LEAST_BLUR_LINES = 4.0
BLUR_A_REPEAT = 0.45  # leaves a fiftieth of a pattern that is woven in
LONGEST_REPEAT_LINES = 48  # a longer one is not blurred away, since barré would go with it
STRETCHES, LEAST_ROWS = 4, 32  # in a metre, and in one of them
BARS = 0.1  # the share of the rows that the lightest bars must fill, and the darkest


@dataclass(frozen=True, eq=False)
class Tone:
    """In grey levels. What could not be measured is NaN."""

    thirds: F64
    rows: F32  # (LANES, the tile's lines)
    core: slice  # the lines that the tile owns

    def bar_rows(self, repeat_lines: float | None) -> F32:
        """`rows` without the weave, one for each cell."""
        repeat = repeat_lines if repeat_lines and repeat_lines <= LONGEST_REPEAT_LINES else 0
        blur = max(BLUR_A_REPEAT * repeat, LEAST_BLUR_LINES)
        blurred = cv2.GaussianBlur(self.rows, (2 * round(2.5 * blur) + 1, 1), blur)
        return np.ascontiguousarray(blurred[:, self.core][:, ::CELL], np.float32)


def read_tone(tile: Tile, usable: U8, edges: tuple[int, int]) -> Tone:
    band, (left, right) = tile.band, (edge // CELL for edge in edges)
    first, end = tile.above // CELL, min((tile.above + band.lines) // CELL, len(usable))
    third = (right - left) // 3
    means, cells = zone_means(tile.pixels, usable, first, end, (left, left + third, right - third, right))
    inner = left + band.selvedges[0] // CELL, right - band.selvedges[1] // CELL
    lane_cells = min(LANE_CELLS, (inner[1] - inner[0]) // LANES - 1)
    return Tone(
        np.where(2 * cells > (end - first) * third, means, np.nan),
        lane_rows(tile.pixels, usable, *inner, LANES, lane_cells),
        slice(tile.above, tile.above + band.lines),
    )


def read_backgrounds(tile: Tile, edges: tuple[int, int]) -> F64:
    """The grey beside the left and the right edge; NaN where it cannot stand for the lamp."""
    left, right, most = edges[0] - FRINGE_PX, edges[1] + FRINGE_PX, BACKGROUND_PX[1]
    beside = (max(left - most, 0), left), (right, min(right + most, tile.band.width_px))
    return np.array([_background(tile, *columns) for columns in beside])


def _background(tile: Tile, x: int, end_x: int) -> float:
    if end_x - x < BACKGROUND_PX[0] or any(box.x < end_x and x < box.end_x for box in tile.missing):
        return np.nan
    grey = float(np.sort(column_means(tile.pixels, x, end_x))[(end_x - x) // 2])
    return grey if READABLE[0] <= grey <= READABLE[1] else np.nan


def _spread(greys: F32) -> float:
    """Between the light and the dark ones, as a share of their mean, once a steady drift is taken off."""
    along, rare = np.arange(len(greys)) - (len(greys) - 1) / 2, int(BARS * len(greys))
    level = np.sort(greys - along * (along @ greys) / (along @ along))
    return float((level[-1 - rare] - level[rare]) / max(greys.mean(), 1))


def bar_contrast(rows: Sequence[F32]) -> float | None:
    """By what share light and dark bars differ, in most lanes and most of the length of these `bar_rows`.

    A seam, a stain or one step in the shade therefore gives none.
    """
    contrasts = []
    for stretch in np.array_split(np.concatenate(rows, axis=1), STRETCHES, axis=1):
        known = (lane[np.isfinite(lane)] for lane in stretch)
        if lanes := sorted(_spread(lane) for lane in known if len(lane) >= LEAST_ROWS):
            contrasts.append(lanes[len(lanes) // 2])
    return sorted(contrasts)[(len(contrasts) - 1) // 2] if len(contrasts) > STRETCHES / 2 else None
