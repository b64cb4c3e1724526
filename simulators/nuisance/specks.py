"""Dark specks and faint lint.

The specks follow 50 Mpx of plain greige cloth that its mill called good, from the GitHub project
evilsin/FabricDefectDetection. That cloth is much smoother than ours, so depths are scaled by the grain: a speck is to
stand out from the cloth round it about as far as it does there.
"""

import math
from typing import NamedTuple

import numpy as np

from weftscan.simulators.fibre import curled_path, fibre_cover
from weftscan.simulators.nuisance.shelves import SHELF_PX, Shelves
from weftscan.simulators.weave import Light

GREIGE_GRAIN = 0.0058
MOST_GRAIN = 0.042  # of our roughest fabric; in a picture of real cloth, more than this is its pattern

SPECKS_A_MPX = 0.7  # gives the greige cloth's count of those that stand out, and carries its tail on down
DEPTHS, DEPTH_POWER = (0.04, 0.16), 1.3  # on the greige cloth, whose deepest took 15% of the light
WIDTHS_PX, WIDTH_POWER = (2.8, 7.0), 4.0  # at half depth
ELONGATIONS = 1.0, 1.8  # along over across
MOST_BULK = 3.0  # depth x width x length: the large ones were all faint
WIDTH_IN_SIGMAS = 2.355

LINT_A_MPX = 0.06  # 3 in a square metre; the greige frames are too few to count it
LINT_SIZES_PX, LINT_WIDTH_PX = (20, 60), 1.5
LINT_GRAINS = 3, 6  # its contrast: from lost in the weave to just traceable
REACH_PX = 64  # no mark is larger


class _Mark(NamedTuple):
    x: int
    line: int
    gain: Light


class Specks:
    def __init__(self, random: np.random.Generator, level: float, grain: float, view_px: int, aspect: float) -> None:
        self._grain, self._view_px, self._aspect = min(grain, MOST_GRAIN), view_px, aspect
        self._shelf_mpx = level * view_px * SHELF_PX / 1e6
        self._shelves = Shelves(random, self._scatter)

    def paint(self, light: Light, x: int, line: int) -> None:
        lines, width = light.shape
        for mark in self._shelves.between(line * self._aspect - 2 * REACH_PX, (line + lines + 1) * self._aspect):
            top, left = mark.line - line, mark.x - x
            if -len(mark.gain) < top < lines and -mark.gain.shape[1] < left < width:
                gain = mark.gain[max(-top, 0) : lines - top, max(-left, 0) : width - left]
                light[max(top, 0) :, max(left, 0) :][: len(gain), : gain.shape[1]] *= gain

    def _scatter(self, random: np.random.Generator, start_px: int) -> list[_Mark]:
        gains = [self._speck(random) for _ in range(random.poisson(SPECKS_A_MPX * self._shelf_mpx))]
        gains += [self._lint(random) for _ in range(random.poisson(LINT_A_MPX * self._shelf_mpx))]
        xs, ys = random.integers((self._view_px, SHELF_PX), size=(len(gains), 2)).T.tolist()
        return [_Mark(x, int((start_px + y) / self._aspect), gain) for x, y, gain in zip(xs, ys, gains, strict=True)]

    def _speck(self, random: np.random.Generator) -> Light:
        width = _heavy_tailed(random, WIDTHS_PX, WIDTH_POWER)
        length = width * random.uniform(*ELONGATIONS)
        depth = min(_heavy_tailed(random, DEPTHS, DEPTH_POWER), MOST_BULK / (width * length))
        across, along = self._grid(1.5 * width, 1.5 * length)
        bell = np.exp(-0.5 * WIDTH_IN_SIGMAS**2 * ((across / width) ** 2 + (along / length) ** 2))
        return np.asarray((1 - depth * bell) ** (self._grain / GREIGE_GRAIN), np.float32)  # a power never passes black

    def _lint(self, random: np.random.Generator) -> Light:
        half_px = random.uniform(*LINT_SIZES_PX, 2) / 2
        cover = fibre_cover(curled_path(random) * half_px, *self._grid(*(half_px + LINT_WIDTH_PX)), LINT_WIDTH_PX)
        contrast = random.choice([-1, 1]) * random.uniform(*LINT_GRAINS) * self._grain
        return np.asarray(1 + contrast * cover, np.float32)

    def _grid(self, half_across_px: float, half_along_px: float) -> tuple[Light, Light]:
        """A row and a column of distances from a mark's middle."""
        columns, lines = math.ceil(half_across_px), math.ceil(half_along_px / self._aspect)
        along = np.arange(-lines, lines + 1, dtype=np.float32) * np.float32(self._aspect)
        return np.arange(-columns, columns + 1, dtype=np.float32)[None], along[:, None]


def _heavy_tailed(random: np.random.Generator, limits: tuple[float, float], power: float) -> float:
    """A Pareto draw between the limits: the share of draws above a value falls as that value to the `power`."""
    least, most = limits
    return float(least * random.uniform((least / most) ** power, 1) ** (-1 / power))
