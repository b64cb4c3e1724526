"""Teaching on a pattern: the detectors are taught on cloth with it divided out, and tried with it laid on again."""

from dataclasses import replace

import cv2
import numpy as np

from weftscan.drivers.source import Scale
from weftscan.kernels.alignment import BLOCK
from weftscan.kernels.filters import pool
from weftscan.kernels.jit import U8
from weftscan.kernels.shading import CELL, measure_cells
from weftscan.service.acquisition.drift import Drift
from weftscan.service.acquisition.weave_check import SIDE
from weftscan.service.model import Pattern, Placement, Tile
from weftscan.service.patterns.division import divided
from weftscan.service.patterns.learning import Learnt
from weftscan.service.patterns.sheet import PLAIN_GREY, sheet_of
from weftscan.service.patterns.tracker import Tracker

ENOUGH_REPEATS = 3  # with fewer, there is no telling which of them holds a defect
PLACES = 12  # in the repeat, of which the one with the boldest outline is taken


def without_pattern(tiles: list[Tile], learnt: Learnt) -> list[Tile]:
    """Those tiles on which the pattern is found."""
    assert learnt.pattern
    sheet, drift, plain = sheet_of(learnt.pattern), Drift(), []
    known = {id(half.usable): followed for half, followed in learnt.laid}
    for tile in tiles:
        found = known.get(id(tile.usable)) or Tracker(sheet).follow(measure_cells(tile.pixels)[0], tile.usable, 0)
        if found and found.fit.counts[0] >= 2 * found.fit.counts[1] and not found.placement.jumps:
            placed = replace(tile, placement=found.placement, barred=False)  # the bars were the pattern's
            own = divided(placed, sheet).tile
            greys = pool(measure_cells(own.pixels)[0], SIDE, SIDE)
            plain.append(replace(own, drift=drift.measure(greys, own.usable, edges=None)))
    return plain


def advice(learnt: Learnt, scale: Scale) -> str:
    if learnt.unexplained:
        return (
            f"If this cloth has a pattern, its repeat was not found: teach from one length of {ENOUGH_REPEATS + 1} "
            "repeats or more."
        )
    if not learnt.pattern or learnt.repeats >= ENOUGH_REPEATS - 0.5:
        return ""
    needed_m = (ENOUGH_REPEATS + 1) * learnt.pattern.shifts[1][1] * scale.mm_per_line / 1000
    return (
        f"The pattern was seen fewer than {ENOUGH_REPEATS} times, so a defect may have been learnt as part of it: "
        f"teach from more cloth, {np.ceil(10 * needed_m) / 10:g} m or more."
    )


def with_pattern(block: U8, pattern: Pattern, x: float, y: float, number: int) -> tuple[U8, Placement]:
    """Plain cloth with a part of the pattern on it. Every other `number` has an outline at (x, y)."""
    sheet, (lines, width) = sheet_of(pattern), block.shape
    shape = (*(-(-(side // CELL) // BLOCK) for side in block.shape), 2)
    places = np.random.default_rng(number).uniform(0.15, 0.85, (PLACES if number % 2 else 1, 2)) @ sheet.lattice.shifts
    laid = [sheet.laid(np.broadcast_to(place, shape)) for place in places]
    best = int(np.argmax([tones[int(y / 2) - 4 :, int(x / 2) - 4 :][:8, :8].std() for tones in laid]))
    step, first = sheet.scale(1)
    gains = cv2.resize(np.exp(laid[best] * np.float32(step) + np.float32(first)), None, fx=2, fy=2) / PLAIN_GREY
    pixels = np.minimum(block * gains[:lines, :width] + 0.5, 255).astype(np.uint8)
    return pixels, Placement(np.broadcast_to(places[best], shape).astype(np.float32))
