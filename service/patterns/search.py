"""Finds a tile's place in the pattern from nothing: a seed is looked up in the repeat, and the mesh grows from it."""

import cv2
import numpy as np

from weftscan.kernels.alignment import BLOCK
from weftscan.kernels.jit import F64
from weftscan.kernels.shading import CELL
from weftscan.service.patterns.fitting import FOUND, Fit, Fitter
from weftscan.service.patterns.sheet import BLOCK_PX, LONGEST_SEED_PX, WIDEST_SEED_PX, shrunk

NARROWEST_SEED_PX = 256
CANDIDATES = 6  # places in the repeat that are tried
TRIAL_BLOCKS = 16  # by which each is grown to both sides, before the best is chosen
GROWTH_BLOCKS = 4  # at a step
BEHIND_BLOCKS = 10  # that give the slope, and are fitted again with the new ones
MEAN_WEIGHT = 0.05  # of a difference in mean grey; enough to tell a dark stripe from a light one
SEEDS = 3


def search(fitter: Fitter, wanted: np.ndarray, seeds: int = SEEDS) -> Fit | None:
    """The best fit that grows from among the `wanted` blocks. None if they leave no room for a seed."""
    best, wanted = None, wanted.copy()
    for _ in range(seeds):
        if (seed := _seed(fitter, wanted)) is None:
            break
        rows, columns = seed
        trials = [_Growth(fitter, offset, rows, columns) for offset in _candidates(fitter, rows, columns)]
        chosen = min(trials, key=lambda trial: trial.grow(TRIAL_BLOCKS))
        chosen.grow(fitter.blocks[1])
        fit = fitter.judge(fitter.fit(chosen.offsets, FOUND, tears=False))
        best = min(best or fit, fit, key=lambda each: float(each.costs[rows].sum()))
        if 8 * best.bad[wanted].sum() <= best.good[wanted].sum():
            break
        wanted[:, columns] = False
    return best


def _seed(fitter: Fitter, wanted: np.ndarray) -> tuple[slice, slice] | None:
    """The blocks, among the wanted ones, that show the most outlines both ways."""
    if not wanted.any():
        return None
    lines = np.flatnonzero(wanted.any(axis=1))
    rows = slice(int(lines[0]), min(int(lines[-1]) + 1, int(lines[0]) + LONGEST_SEED_PX // BLOCK_PX))
    part = np.s_[rows.start * BLOCK : rows.stop * BLOCK]
    cells, usable = fitter.cells[part], fitter.usable[part]
    clear = np.add.reduceat(usable.mean(axis=0), np.arange(0, usable.shape[1], BLOCK)) >= 0.7 * BLOCK
    repeat = fitter.sheet.lattice.size[0] if fitter.sheet.lattice.kinds[0] != "stripes" else 0
    width = int(np.clip(1.5 * repeat, NARROWEST_SEED_PX, WIDEST_SEED_PX)) // BLOCK_PX
    while width and not (np.convolve(clear, np.ones(width)) == width).any():
        width -= 1
    if not width or len(cells) < 2:
        return None
    starts, ones = np.arange(0, cells.shape[1], BLOCK), np.ones(width)
    slopes = (np.square(cv2.Sobel(cells, -1, *way)).mean(axis=0) for way in ((1, 0), (0, 1)))
    across, along = (np.convolve(np.add.reduceat(each, starts), ones, "valid") for each in slopes)
    merits = np.sqrt(across * along + 1e-9) * np.convolve(wanted[rows].mean(axis=0), ones, "valid") ** 2
    merits *= np.convolve(clear, ones, "valid") == width
    first = int(merits.argmax())
    return (rows, slice(first, first + width)) if merits[first] else None


def _candidates(fitter: Fitter, rows: slice, columns: slice) -> list[F64]:
    """The offsets at which the seed is most like the pattern, best first."""
    (image, side), lattice = fitter.sheet.searched, fitter.sheet.lattice
    part = np.s_[rows.start * BLOCK : rows.stop * BLOCK, columns.start * BLOCK : columns.stop * BLOCK]
    cells, usable = fitter.cells[part] - np.float32(fitter.level), fitter.usable[part] > 0
    seed = shrunk(np.where(usable, cells, cells[usable].mean()), side // CELL)
    width, lines = (lattice.size / side).astype(int) + 2
    image, mean = image[: lines + len(seed) - 1, : width + seed.shape[1] - 1] - seed.mean(), seed.mean()
    means = cv2.blur(image, seed.shape[::-1], anchor=(0, 0))[:lines, :width]
    costs = cv2.matchTemplate(image, seed - mean, cv2.TM_SQDIFF) / seed.size - (1 - MEAN_WEIGHT) * means**2
    y, x = np.nonzero(costs == cv2.erode(costs, np.ones((3, 3), np.uint8)))
    order = np.argsort(costs[y, x], kind="stable")[: 8 * CANDIDATES]
    limit = 2 * costs.min() + 0.3 * seed.var() + fitter.sheet.pattern.noise
    found: list[F64] = []
    for i, j in zip(y[order].tolist(), x[order].tolist(), strict=True):
        offset = np.array([j * side - columns.start * BLOCK_PX, i * side - rows.start * BLOCK_PX], float)
        apart = (np.abs(lattice.shortest(offset - other)).max() for other in found)
        if not found or (costs[i, j] <= limit and min(apart) > 2 * side):
            found.append(offset)
    return found[:CANDIDATES]


class _Growth:
    """A mesh that is known in some columns, and goes on straight beyond them."""

    def __init__(self, fitter: Fitter, offset: F64, rows: slice, columns: slice) -> None:
        self._fitter, self._rows, self._known = fitter, rows, columns
        self.offsets = np.broadcast_to(offset, (*fitter.blocks, 2)).copy()
        cloth = np.flatnonzero(fitter.usable.any(axis=0)) // BLOCK
        self._first, self._end = int(cloth[0]), int(cloth[-1]) + 1
        self._fit(columns, broad=3)

    def grow(self, by: int) -> float:
        """Returns the cost of what is known then, in the seed's rows."""
        first, end = max(self._known.start - by, self._first), min(self._known.stop + by, self._end)
        while (known := self._known).start > first:
            self._known = slice(max(known.start - GROWTH_BLOCKS, first), known.stop)
            self._fit(slice(self._known.start, min(known.start + BEHIND_BLOCKS, known.stop)), broad=2)
        while (known := self._known).stop < end:
            self._known = slice(known.start, min(known.stop + GROWTH_BLOCKS, end))
            self._fit(slice(max(known.stop - BEHIND_BLOCKS, known.start), self._known.stop), broad=2)
        return float(self._fitter.judge(self.offsets[:, self._known], self._known).costs[self._rows].sum())

    def _fit(self, columns: slice, broad: int) -> None:
        offsets = self.offsets
        offsets[:, columns] = part = self._fitter.fit(offsets[:, columns], FOUND, columns, broad, 1, tears=False)
        slope = (part[:, -1] - part[:, 0]).mean(axis=0) / max(part.shape[1] - 1, 1)
        steps = np.arange(offsets.shape[1])[:, None]
        if columns.start == self._known.start:
            offsets[:, : columns.start] = part[:, :1] + (steps[: columns.start] - columns.start) * slope
        if columns.stop == self._known.stop:
            offsets[:, columns.stop :] = part[:, -1:] + (steps[columns.stop :] - columns.stop + 1) * slope
