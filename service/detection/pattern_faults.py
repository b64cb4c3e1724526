"""The pattern's own faults, however wide and long: the wrong ink, an outline that is not there, and a jump.

The other detectors compare cloth with what lies beside it or came before, so these would become their normal.
"""

from dataclasses import replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from weftscan.kernels.alignment import BLOCK
from weftscan.kernels.jit import F32, U8
from weftscan.kernels.shading import CELL
from weftscan.service.model import Box, Fragment, Pattern, Tile
from weftscan.service.patterns.division import Divided

NAME = "pattern"
WRONG_INK = 0.24  # as a logarithm of grey; wrinkles and uneven dyeing stay well short of it
FAINTEST = 0.75  # of that, down to which a fault is followed
LIGHT_BLOCKS = 41  # across which the light is taken to be even
OUTLINE_CELLS = 7  # the side of a window in which an outline is looked for
LEAST_OUTLINE = 2.5  # times the weave's variance: a fainter outline cannot be told to be missing
LEFT_OF_OUTLINE = 0.2  # of its variance, where it is missing
SURE_SCORE = 2.0
LEAST_CELLS = 16


def find_faults(plain: Divided, pattern: Pattern, ignored: U8 | None) -> list[Fragment]:
    """In web positions. `ignored` are cells that are some other defect's."""
    tile = plain.tile
    known = tile.usable if ignored is None else tile.usable & (1 - ignored)
    scores = np.maximum(_wrong_ink(plain.residual, known), _missing_outlines(plain, pattern, known))
    assert tile.placement
    jumps = [each for box in tile.placement.jumps for each in _in_core(box, SURE_SCORE, tile)]
    if scores.max() < 1:
        return jumps
    count, labels, boxes, _ = cv2.connectedComponentsWithStats((scores >= FAINTEST).view(np.uint8))
    found = []
    for label in np.flatnonzero(boxes[:count, cv2.CC_STAT_AREA] >= LEAST_CELLS)[1:].tolist():
        x, line, width, lines = boxes[label, :4].tolist()
        own = np.where(labels[line : line + lines, x : x + width] == label, scores[line:, x:][:lines, :width], 0)
        core = own[max(tile.above // CELL - line, 0) : max((tile.above + tile.band.lines) // CELL - line, 0)]
        if core.any():
            row, column = divmod(int(cv2.blur(core, (3, 3)).argmax()), width)
            peak = x + column, max(line, tile.above // CELL) + row
            box = Box(x * CELL, line * CELL, width * CELL, lines * CELL)
            found += _in_core(box, round(float(own.max()), 3), tile, peak)
    return found + jumps


def _wrong_ink(residual: F32, known: U8) -> F32:
    shown = known.all(axis=0) if known.all(axis=0).any() else known.any(axis=0)
    places = np.flatnonzero(shown)[:: BLOCK // 2]
    if not len(places):
        return np.zeros_like(residual)
    samples, reach = residual[2::BLOCK, places], min(LIGHT_BLOCKS, len(places) - 1)
    windows = sliding_window_view(np.pad(samples, ((0, 0), (reach, reach)), "reflect"), 2 * reach + 1, axis=1)[:, ::8]
    windows = windows.transpose(1, 0, 2).reshape(windows.shape[1], -1)
    lights = np.partition(windows, windows.shape[1] // 2)[:, windows.shape[1] // 2]
    light = np.interp(np.arange(len(shown)), places[::8], lights).astype(np.float32)
    apart = cv2.medianBlur((residual - light) * known, 5)
    return np.asarray(np.abs(apart) * np.float32(1 / WRONG_INK))


def _missing_outlines(plain: Divided, pattern: Pattern, known: U8) -> F32:
    wanted, seen = (_variances(cells) for cells in (plain.expected, plain.seen))
    whole = cv2.erode(known, np.ones((OUTLINE_CELLS + 2,) * 2, np.uint8), borderValue=0)
    nearby = cv2.dilate(seen, np.ones((5, 5), np.uint8))  # a wrinkle can even out one flank of an outline
    missing = (wanted > LEAST_OUTLINE * pattern.noise) & (nearby < LEFT_OF_OUTLINE * wanted)
    return np.asarray((missing & (whole > 0)) * np.float32(SURE_SCORE), np.float32)


def _variances(cells: F32) -> F32:
    calm, side = cv2.blur(cells - cells[0, 0], (3, 3)), (OUTLINE_CELLS, OUTLINE_CELLS)
    return np.asarray(cv2.blur(calm * calm, side) - np.square(cv2.blur(calm, side)), np.float32)


def _in_core(box: Box, score: float, tile: Tile, peak: tuple[int, int] | None = None) -> list[Fragment]:
    """`box` is in the tile's own pixels, and `peak` in its cells."""
    first_line = tile.band.first_line - tile.above
    top, bottom = max(box.line, tile.above), min(box.end_line, tile.above + tile.band.lines)
    x, line = (side * CELL + CELL // 2 for side in peak) if peak else (box.x + box.width // 2, (top + bottom) // 2)
    own = replace(box, line=first_line + top, lines=bottom - top)
    return [Fragment(own, x, first_line + line, score, (NAME,))] * (top < bottom)
