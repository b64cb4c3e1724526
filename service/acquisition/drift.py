"""How the cloth differs from the two metres before it, for changes that are wider than a tile."""

from collections import deque

import numpy as np

from weftscan.kernels.filters import pool
from weftscan.kernels.jit import F32, U8
from weftscan.service.acquisition.weave_check import SIDE

REMEMBERED = 15
EVERY = 4  # tiles; with REMEMBERED, a change has to last a metre to become the new normal
FLOORS = np.array([4, 2], np.float32)[:, None, None]  # grey levels, which keep ratios of small numbers calm


class Drift:
    def __init__(self) -> None:
        self._profiles: deque[F32] = deque(maxlen=REMEMBERED)
        self._usual: F32 | None = None
        self._tiles = 0

    def measure(self, grey: F32, detail: F32, usable: U8) -> F32:
        """(2, rows, columns) log ratios of the blocks' grey and detail to each column's median, or 0."""
        levels = np.log(np.array([grey, detail]) + FLOORS)
        if not levels.size:
            return levels
        whole = pool(usable.min(axis=0, keepdims=True).astype(np.float32), 1, SIDE)[0] == 1
        if whole.any() and (len(self._profiles) < REMEMBERED or self._tiles % EVERY == 0):
            self._profiles.append(np.where(whole, np.sort(levels, axis=1)[:, levels.shape[1] // 2], np.nan))
            ranked = np.sort(self._profiles, axis=0)  # unknown values sort last
            known = np.isfinite(ranked).sum(axis=0, keepdims=True)
            middle = np.take_along_axis(ranked, np.maximum(known - 1, 0) // 2, axis=0)[0]
            self._usual = np.where(known[0] >= 3, middle, np.nan).astype(np.float32)
        self._tiles += 1
        if self._usual is None:
            return np.zeros(levels.shape, np.float32)
        levels -= self._usual[:, None]
        levels[:, :, ~whole | np.isnan(self._usual[0])] = 0
        return levels
