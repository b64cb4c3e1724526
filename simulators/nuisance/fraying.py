"""A frayed edge: it ripples in and out, the selvedge puckers, and yarn ends stand out as a fringe."""

import math
from typing import NamedTuple

import numpy as np

from weftscan.simulators.distortion import Floats, Waves
from weftscan.simulators.weave import Light

RIPPLES = (3, 900, 260), (1.3, 900, 50)  # in pixels: standard deviations, and wavelengths across and along
MOST_RIPPLE_PX = 9
PUCKERS = (0.06, 150, 130), (0.06, 120, 30)  # likewise, as a share of the light
PUCKER_SPAN_PX = 60  # about a selvedge's width, so that its two sides pucker differently
TUFTS = (0.33, 900, 6), (0.2, 900, 200)  # the fringe's length, about a mean of TUFT_MEAN, as a share of its longest
TUFT_MEAN, MOST_FRINGE_PX = 0.35, 14
FRINGE_COVER = 0.7  # loose yarns let some background through


class Fray(NamedTuple):
    """One edge in one window. Each field is a column, with a row for each line."""

    ripple_px: Light  # how much further out the edge lies
    fringe_px: Light
    outer_pucker: Light
    inner_pucker: Light

    def gain(self, share_in: Light) -> Light:
        """The puckers' light, which fades as `share_in` goes from 0 at the edge to 1 at the selvedge's inner border."""
        pucker = self.outer_pucker + (self.inner_pucker - self.outer_pucker) * np.maximum(share_in, 0)
        return np.asarray(1 + pucker * np.clip(3 - 3 * share_in, 0, 1))

    def cover(self, depth: Light) -> Light:
        """The share of each pixel that loose yarn covers. `depth` is negative beyond the edge."""
        return np.asarray(np.clip(depth + self.fringe_px, 0, 2) * (FRINGE_COVER / 2))


class Fraying:
    def __init__(self, random: np.random.Generator, level: float) -> None:
        self._level = level
        self.reach_px = math.ceil(level * (MOST_RIPPLE_PX + MOST_FRINGE_PX))  # beyond a clean edge
        same = np.random.default_rng(2)  # every roll is another stretch of the same waves, so all have one spectrum
        self._ripples, self._puckers, self._tufts = (Waves(same, *bands) for bands in (RIPPLES, PUCKERS, TUFTS))
        self._start_px = random.uniform(0, 1e8)

    def along(self, edge_u: float, ys: Floats) -> Fray:
        ys = self._start_px + ys
        ripple = np.clip(self._ripples.grid([edge_u], ys), -MOST_RIPPLE_PX, MOST_RIPPLE_PX)
        fringe = MOST_FRINGE_PX * np.clip(TUFT_MEAN + self._tufts.grid([edge_u], ys), 0, 1)
        puckers = self._puckers.grid([edge_u, edge_u + PUCKER_SPAN_PX], ys)
        fields = ripple, fringe, puckers[:, :1], puckers[:, 1:]
        return Fray(*((self._level * field).astype(np.float32) for field in fields))
