"""Divides the pattern out of a tile, which leaves plain cloth with its weave and its defects."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from weftscan.kernels.alignment import STRIDE
from weftscan.kernels.jit import F32
from weftscan.kernels.shading import measure_cells
from weftscan.kernels.tones import divide
from weftscan.service.model import Tile
from weftscan.service.patterns.fitting import Fitter
from weftscan.service.patterns.sheet import PLAIN_GREY, Sheet, logarithms

LEVEL_CELLS = 3  # across which the grey beside an outline is taken
OUTLINE_CELLS = 5  # across which features of the weave see an outline
TOLERANCE = (1, 2)  # half-size pixels by which an outline may lie off; the second if it is followed through a blur
CALM = 0.1  # a cell whose tones span so much counts half toward that


@dataclass(frozen=True, eq=False)
class Divided:
    tile: Tile
    # For each cell, as logarithms: the grey that it has and should have, and what is left of it in the divided tile.
    seen: F32
    expected: F32
    residual: F32


def divided(tile: Tile, sheet: Sheet) -> Divided:
    """An outline is never exactly where it was taught. So near one, any tone from either side of it may be divided
    out: the one is taken that leaves the grey most like the cloth beside it.
    """
    placement, pattern = tile.placement, sheet.pattern
    assert placement
    offsets = placement.offsets.astype(np.float64)
    fitter = Fitter(sheet, measure_cells(tile.pixels)[0], tile.usable, placement.contrast)
    expected = fitter.expected(offsets)
    residual = fitter.cells - expected
    tones, square = sheet.laid(offsets), np.ones((2 * TOLERANCE[pattern.blurred] + 1,) * 2, np.uint8)
    least, most = np.asarray(cv2.erode(tones, square), np.uint8), np.asarray(cv2.dilate(tones, square), np.uint8)
    spans = cv2.morphologyEx(expected, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    weights = 1 / (1 + spans * np.float32(1 / CALM))
    sums, counts = (cv2.blur(each, (LEVEL_CELLS, LEVEL_CELLS)) for each in (weights * residual, weights))
    levels = cv2.resize(np.exp(np.asarray(sums / counts, np.float32)) * PLAIN_GREY, None, fx=STRIDE, fy=1)
    levels = cv2.copyMakeBorder(levels, 0, 0, 0, STRIDE, cv2.BORDER_REPLICATE)
    step, first = sheet.scale(placement.contrast)
    pixels = divide(tile.pixels, least, most, np.asarray(levels, np.float32), float(np.log(PLAIN_GREY)) - first, step)
    outlines = np.asarray(cv2.dilate((spans > CALM).view(np.uint8), np.ones((OUTLINE_CELLS,) * 2, np.uint8)), np.uint8)
    left = logarithms(measure_cells(pixels)[0]) - np.float32(np.log(PLAIN_GREY))
    return Divided(replace(tile, pixels=pixels, outlines=outlines), fitter.cells, expected, left)
