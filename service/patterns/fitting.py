"""Fits a mesh of offsets to one tile, so that the pattern lies over it, and says where it then agrees."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from weftscan.kernels.alignment import (
    BLOCK,
    COUNT,
    COVARIANCE,
    EXPECTED,
    LEAST_CELLS,
    MEAN,
    STRIDE,
    XX,
    YY,
    compare,
    judge_blocks,
    smooth_step,
)
from weftscan.kernels.jit import F32, F64, U8
from weftscan.kernels.scoring import middle
from weftscan.service.patterns.sheet import BROAD_SIGMA, Sheet, logarithms

# In pixels from block to block: see `smooth_step`. The first is for a mesh that follows from the tile before.
FOLLOWING, FOUND = np.array([0.5, 1.0, 0.8, 40.0]), np.array([0.5, 6.0, 2.0, 40.0])
LONGEST_STEP_PX = (6.0, 16.0)  # on sharp and on blurred cells, beyond which a slope says nothing
SETTLED_PX = 1.0  # after so small a step, the next would be a fraction of it
TORN_PX = 7.0  # from one block to the next, beyond the slope nearby: no cloth is pulled so far
ALL = slice(None)


@dataclass(frozen=True, eq=False)
class Fit:
    """Arrays have a value for each block."""

    offsets: F64  # see `Placement`
    found: F32  # see `compare`
    greys: F32  # as `Fitter.expected` gives them
    good: np.ndarray  # it shows an outline where the pattern has it
    bad: np.ndarray  # it lacks one, or shows another
    costs: F32  # from 0 for a block that agrees, and rising ever more slowly

    @cached_property
    def counts(self) -> tuple[int, int]:
        """Of the good and the bad blocks."""
        return int(np.count_nonzero(self.good)), int(np.count_nonzero(self.bad))

    @cached_property
    def cost(self) -> float:
        return float(self.costs.sum())

    @property
    def contrast(self) -> float:
        """As a multiple of the one that it was fitted with."""
        good = self.found[self.good]
        return 1 + float(good[:, COVARIANCE].sum() / good[:, EXPECTED].sum()) if len(good) else 1.0

    @property
    def anchored(self) -> np.ndarray:
        """Whether outlines fix its place across, and along."""
        slopes = self.found[self.good][:, [XX, YY]].sum(axis=0)
        return np.asarray(slopes > 0.1 * slopes.sum())


def joined(offsets: F64) -> U8:
    """For each column of blocks but the last, whether the pattern goes on in step into the next."""
    steps = np.diff(offsets[len(offsets) // 2], axis=0).astype(np.float32)
    if not len(steps):
        return np.ones(0, np.uint8)
    usual = cv2.medianBlur(np.pad(steps, ((2, 2), (0, 0)), "reflect").reshape(-1, 1, 2), 5)[2:-2, 0]
    return np.asarray(np.abs(steps - usual).max(axis=1) < TORN_PX).view(np.uint8)


class Fitter:
    """One tile against one pattern."""

    def __init__(self, sheet: Sheet, grey: F32, usable: U8, contrast: float = 1.0, level: float = 0.0) -> None:
        """`level` is the logarithm of the light, as a share of the taught one, as far as it is known."""
        self.sheet, self.cells, self.usable, self.level = sheet, logarithms(grey), usable, level
        self.blocks = -(-len(grey) // BLOCK), -(-grey.shape[1] // BLOCK)
        self._step, self._first = sheet.scale(contrast)

    @cached_property
    def _broad(self) -> tuple[F32, U8]:
        usable = cv2.erode(self.usable, np.ones((5, 5), np.uint8), borderValue=0)
        return np.asarray(cv2.GaussianBlur(self.cells, (7, 7), BROAD_SIGMA), np.float32), np.asarray(usable, np.uint8)

    def expected(self, offsets: F64) -> F32:
        """The logarithm of the grey that each cell would have under the taught light."""
        return self._compare(offsets, ALL, broad=False)[1] - np.float32(self.level)

    def judge(self, offsets: F64, columns: slice = ALL) -> Fit:
        """`offsets` are those of these columns of blocks."""
        found, greys = self._compare(offsets, columns, broad=False)
        if self.sheet.pattern.blurred:
            found, _ = self._compare(offsets, columns, broad=True)
        light, pattern = middle(found[..., MEAN][found[..., COUNT] >= LEAST_CELLS]), self.sheet.pattern
        greys -= np.float32(self.level)
        return Fit(offsets, found, greys, *judge_blocks(found, light, pattern.noise, pattern.structure))

    def fit(
        self,
        offsets: F64,
        spreads: F64,
        columns: slice = ALL,
        broad: int = 0,
        sharp: int = 7,
        tears: bool = True,
    ) -> F64:
        """Take up to so many steps from these offsets on blurred cells, and then on sharp ones."""
        noise, expected = self.sheet.pattern.noise, offsets
        links = joined(offsets) if tears else np.ones(offsets.shape[1], np.uint8)
        for blurred, steps in ((True, broad), (False, sharp)):
            for _ in range(steps):
                found, _ = self._compare(offsets, columns, blurred or self.sheet.pattern.blurred)
                step = smooth_step(found, noise, offsets, expected, links, spreads)
                offsets = offsets + step.clip(-LONGEST_STEP_PX[blurred], LONGEST_STEP_PX[blurred])
                if np.abs(step).max() < SETTLED_PX * (1 + 2 * blurred):
                    break
        return offsets

    def _compare(self, offsets: F64, columns: slice, broad: bool) -> tuple[F32, F32]:
        first, end, _ = columns.indices(self.blocks[1])
        cells, usable = self._broad if broad else (self.cells, self.usable)
        part = np.s_[:, first * BLOCK : end * BLOCK + 1]
        return compare(
            np.ascontiguousarray(cells[part]),
            np.ascontiguousarray(usable[part]),
            self.sheet.broad if broad else self.sheet.cells,
            self.sheet.block_corners(offsets, first),
            self._step,
            STRIDE if broad else 1,
            self._first + self.level,
        )
