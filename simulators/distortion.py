"""How cloth lies under the cameras: wander, skew, bow, changing tension and local warping.

The cloth's own coordinates are u across and v along, both in pixel widths. Yarns follow lines of equal u or v.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
WAVES_A_BAND = 8


class Waves:
    """A smooth random field that never repeats and can be read anywhere: a sum of plane waves."""

    def __init__(self, random: np.random.Generator, *bands: tuple[float, float, float]) -> None:
        """Each band is a standard deviation with its typical wavelengths across and along."""
        spread, across, along = np.repeat(np.array(bands), WAVES_A_BAND, axis=0).T
        angle = random.uniform(0, 2 * np.pi, spread.size)
        pace = 2 * np.pi * random.uniform(0.6, 1.4, spread.size)
        self._across, self._along = pace * np.cos(angle) / across, pace * np.sin(angle) / along
        self._phase = random.uniform(0, 2 * np.pi, spread.size)
        self._height = (spread * np.sqrt(2 / WAVES_A_BAND)).astype(np.float32)

    def at(self, x: Floats, y: Floats) -> Floats:
        """The field at points."""
        angles = x[..., None] * self._across + y[..., None] * self._along + self._phase
        return np.asarray(np.sin(_turn(angles)) @ self._height, np.float64)

    def grid(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """The field at every y (rows) and x (columns)."""
        rows = _turn(np.asarray(y)[:, None] * self._along + self._phase)
        columns = _turn(self._across[:, None] * np.asarray(x))
        sines, cosines = self._height * np.sin(rows), self._height * np.cos(rows)
        return np.asarray(sines @ np.cos(columns) + cosines @ np.sin(columns), np.float64)


def _turn(angle: Floats) -> NDArray[np.float32]:
    """The same angle within one turn, where single precision is enough and its sine many times quicker."""
    return np.asarray(angle - np.rint(angle / (2 * np.pi)) * (2 * np.pi), np.float32)


def turned(across: Floats, along: Floats, angle: float) -> tuple[Floats, Floats]:
    """Points turned about the origin by `angle` in radians, clockwise in the picture."""
    if not angle:
        return across, along
    return across * np.cos(angle) - along * np.sin(angle), across * np.sin(angle) + along * np.cos(angle)


class Distortion:
    def __init__(
        self, random: np.random.Generator, view_px: int, aspect: float, skew: float = 0, bow_a_px: float = 0
    ) -> None:
        """`aspect` is the length of a line over the width of a pixel.

        At d pixels right of the view's middle, a pick lies a further skew * d - bow_a_px * d² along.
        """
        self.aspect = aspect
        self._middle, self._added_skew, self._bow_a_px = view_px / 2, skew, bow_a_px
        wander, width_change = (min(view_px / 800, 14), np.inf, 30_000), (view_px / 6000, 25_000, 20_000)
        warping = (1.2, 1200, 1200), (0.2, 220, 220)
        self._across = Waves(random, wander, width_change, *warping)
        tension, bow = (10, np.inf, 14_000), (4, 16_000, 40_000)
        self._along = Waves(random, tension, bow, *warping)
        self._skew = random.choice([-1, 1]) * random.uniform(0.001, 0.004)

    def _lag(self, x: Floats) -> Floats:
        apart = x - self._middle
        return np.asarray(self._skew * x - apart * (self._added_skew - self._bow_a_px * apart))

    def cloth_at(self, x: ArrayLike, lines: ArrayLike) -> tuple[Floats, Floats]:
        """u and v at every line (rows) and web column."""
        x, y = np.atleast_1d(x), np.atleast_1d(lines) * self.aspect
        return x + self._across.grid(x, y), y[:, None] + self._lag(x) + self._along.grid(x, y)

    def web_at(self, u: ArrayLike, v: ArrayLike) -> tuple[Floats, Floats]:
        """The web columns and lines where points of the cloth are seen."""
        x, y = u, v = np.asarray(u, float), np.asarray(v, float)
        for _ in range(3):
            x, y = u - self._across.at(x, y), v - self._lag(x) - self._along.at(x, y)
        return x, y / self.aspect
