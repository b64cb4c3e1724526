"""How the cloth differs from the two metres before it, for changes that are wider than a tile."""

from collections import deque

import numpy as np

from weftscan.kernels.filters import pool
from weftscan.kernels.jit import F32, U8
from weftscan.service.acquisition.weave_check import GREY_FLOOR, SIDE
from weftscan.service.model import OVERVIEW_PX

REMEMBERED = 15
EVERY = 4  # tiles; with REMEMBERED, a change has to last a metre to become the new normal
LEAST_KNOWN = 8  # bands; less cloth than this does not tell a change of shade from uneven light
STEADY_LAMP = 0.02  # as a log ratio; the background's own unevenness


class Drift:
    def __init__(self) -> None:
        self._profiles: deque[F32] = deque(maxlen=REMEMBERED)
        self._usual: F32 | None = None
        self._lamps: deque[float] = deque(maxlen=REMEMBERED)  # beside each of the profiles
        self._tiles = 0

    def measure(self, grey: F32, usable: U8, edges: tuple[int, int] | None) -> F32:
        """The log ratio of each block's grey to its column's median; 0 where either is unknown.

        As much of it as the background beside the `edges` shares is the lamp's, and is left out.
        """
        levels: F32 = np.log(grey + np.float32(GREY_FLOOR))
        if not levels.size:
            return levels
        lamps = _lamps(levels, edges)
        whole = pool(usable.min(axis=0, keepdims=True).astype(np.float32), 1, SIDE)[0] == 1
        if whole.any() and (len(self._profiles) < REMEMBERED or self._tiles % EVERY == 0):
            self._profiles.append(np.where(whole, np.sort(levels, axis=0)[len(levels) // 2], np.nan))
            self._lamps.extend(() if lamps is None else (float(lamps[len(lamps) // 2]),))
            ranked = np.sort(self._profiles, axis=0)  # unknown values sort last
            known = np.isfinite(ranked).sum(axis=0, keepdims=True)
            middle = np.take_along_axis(ranked, np.maximum(known - 1, 0) // 2, axis=0)[0]
            self._usual = np.where(known[0] >= LEAST_KNOWN, middle, np.nan).astype(np.float32)
        self._tiles += 1
        if self._usual is None:
            return np.zeros(levels.shape, np.float32)
        levels -= self._usual
        if lamps is not None and self._lamps:
            changes = lamps[:, None] - np.float32(sorted(self._lamps)[(len(self._lamps) - 1) // 2])
            if np.abs(changes).max() > STEADY_LAMP:
                levels -= np.clip(levels, np.minimum(changes, 0), np.maximum(changes, 0))
        levels[:, ~whole | np.isnan(self._usual)] = 0
        return levels


def _lamps(levels: F32, edges: tuple[int, int] | None) -> F32 | None:
    """Each row's level on the background, one block clear of the edges."""
    beside = (edges[0] // OVERVIEW_PX - 2, edges[1] // OVERVIEW_PX + 2) if edges else ()
    columns = [levels[:, column] for column in beside if 0 <= column < levels.shape[1]]
    return (columns[0] + columns[-1]) / 2 if columns else None
