"""Soft bands of light across the cloth, as it lifts and sinks under the lamp."""

import numba
import numpy as np

from weftscan.simulators.distortion import Waves
from weftscan.simulators.weave import Light

# Standard deviations and wavelengths along. The mill's frames have up to 0.45% in bands that are shorter than a frame.
BANDS = (0.008, np.inf, 900), (0.004, np.inf, 220)
GUSTS = 0.4, np.inf, 9000  # the bands come and go
LAG_PX = 90  # the right of the view moves a little after the left, so that the bands are not quite square to it


@numba.njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _shade(light: Light, lefts: Light, rights: Light, shares: Light) -> None:
    """Multiply each line by a gain that runs from its left one to its right one as `shares` goes from 0 to 1."""
    for y in range(light.shape[0]):
        row, left, rise = light[y], lefts[y], rights[y] - lefts[y]
        for x in range(row.size):
            row[x] *= left + rise * shares[x]


class Flutter:
    def __init__(self, random: np.random.Generator, level: float, view_px: int, aspect: float) -> None:
        self._level, self._view_px, self._aspect = level, view_px, aspect
        same = np.random.default_rng(1)  # every roll is another stretch of the same waves, so all have one spectrum
        self._bands, self._gusts = Waves(same, *BANDS), Waves(same, GUSTS)
        self._start_px = random.uniform(0, 1e8)

    def paint(self, light: Light, x: int, line: int) -> None:
        ys = self._start_px + (line + np.arange(len(light))) * self._aspect
        height = self._level * (1 + self._gusts.grid([0], ys))
        lefts, rights = (
            (1 + height * self._bands.grid([0], ys - lag)).astype(np.float32).ravel() for lag in (0, LAG_PX)
        )
        _shade(light, lefts, rights, ((x + np.arange(light.shape[1])) / self._view_px).astype(np.float32))
