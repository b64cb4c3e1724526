"""Soft wrinkles: long, light beside dark, and in patches. They change the light and leave the weave as it is.

Widths and heights follow the frames of the GitHub project evilsin/FabricDefectDetection.
"""

from typing import NamedTuple

import numba
import numpy as np

from weftscan.simulators.distortion import Floats
from weftscan.simulators.nuisance.shelves import SHELF_PX, Shelves
from weftscan.simulators.weave import Light

PATCHES_A_MPX = 0.14  # 7 in a square metre; by eye, between the mill's smooth middle frames and its wrinkled sides
WRINKLES_A_PATCH = 3, 9
WIDTHS_PX = 50, 220  # of the light and the dark flank together
LENGTHS_PX = 700, 3600
HEIGHTS = 0.025, 0.11  # the most light that a flank gains or loses
TILT, STRAY_TILT, STRAY_SHARE = 0.06, 0.7, 0.1  # columns a pixel along: tension keeps all but a few near the warp
BEND = 0.03  # how far the ends swing aside, as a share of the half length
REACH_PX = LENGTHS_PX[1]  # no wrinkle ends further from its patch's middle
FLANK_PEAK = 0.238  # of t (1 - t^2)^3


class _Wrinkle(NamedTuple):
    x: float
    y: float
    half_width: float
    half_length: float
    height: float
    tilt: float
    bend: float


@numba.njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _shade(light: Light, middles: Floats, heights: Floats, half_width: float) -> None:
    """Multiply each line by a light and a dark flank about its own middle."""
    step = np.float32(1 / half_width)
    for y in range(light.shape[0]):
        start, end = max(int(middles[y] - half_width), 0), max(int(middles[y] + half_width) + 1, 0)
        part, first = light[y, start:end], np.float32((start - middles[y]) / half_width)
        height = np.float32(heights[y] / FLANK_PEAK)
        for x in range(part.size):
            t = first + np.float32(x) * step
            bell = max(np.float32(1) - t * t, np.float32(0))
            part[x] *= np.float32(1) - height * t * bell * bell * bell


class Wrinkles:
    def __init__(self, random: np.random.Generator, level: float, view_px: int, aspect: float) -> None:
        self._level, self._view_px, self._aspect = level, view_px, aspect
        self._shelves = Shelves(random, self._scatter)

    def paint(self, light: Light, x: int, line: int) -> None:
        ys = (line + np.arange(len(light))) * self._aspect
        top, bottom = line * self._aspect, (line + len(light)) * self._aspect
        for wrinkle in self._shelves.between(top - REACH_PX, bottom + REACH_PX):
            if not top - wrinkle.half_length < wrinkle.y < bottom + wrinkle.half_length:
                continue
            aside = wrinkle.half_width + (abs(wrinkle.tilt) + abs(wrinkle.bend)) * wrinkle.half_length
            if x - aside < wrinkle.x < x + light.shape[1] + aside:
                run = np.clip((ys - wrinkle.y) / wrinkle.half_length, -1, 1)
                middles = wrinkle.x - x + wrinkle.half_length * run * (wrinkle.tilt + wrinkle.bend * run)
                _shade(light, middles, wrinkle.height * (1 - run**2) ** 2, wrinkle.half_width)

    def _scatter(self, random: np.random.Generator, start_px: int) -> list[_Wrinkle]:
        patches = random.poisson(PATCHES_A_MPX * self._view_px * SHELF_PX / 1e6)
        return [wrinkle for _ in range(patches) for wrinkle in self._patch(random, start_px)]

    def _patch(self, random: np.random.Generator, start_px: int) -> list[_Wrinkle]:
        """Wrinkles that lie side by side and lean much the same way."""
        count = random.integers(*WRINKLES_A_PATCH, endpoint=True)
        widths, lengths, heights = (
            np.exp(random.uniform(np.log(least), np.log(most), count))
            for least, most in (WIDTHS_PX, LENGTHS_PX, HEIGHTS)
        )
        xs = np.cumsum(widths * random.uniform(0.8, 1.8, count)) - widths / 2
        xs += random.uniform(0, self._view_px) - xs.mean()
        ys = start_px + random.uniform(0, SHELF_PX) + lengths * random.uniform(-0.3, 0.3, count)
        tilt = random.uniform(-STRAY_TILT, STRAY_TILT) if random.random() < STRAY_SHARE else random.normal(0, TILT)
        tilts, bends = random.normal(tilt, TILT / 3, count), random.normal(0, BEND, count)
        fields = xs, ys, widths / 2, lengths / 2, self._level * heights, tilts, bends
        return [_Wrinkle(*row) for row in np.transpose(fields).tolist()]
