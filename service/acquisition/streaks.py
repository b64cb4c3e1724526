"""Dirt on the optics: it darkens one sensor column wherever the cloth is, where a warp fault moves on."""

import numpy as np

from weftscan.kernels.jit import F32, U8
from weftscan.kernels.shading import CELL, column_sums

STREAK_EVERY = 2  # bands
STREAK_WANDER_PX = 40  # more than a pattern's repeat, so that every sensor column has seen the cloth's lightest part
STREAK_LEAST_SAMPLES = 32
STREAK_DEPTH = 0.12
STREAK_BLOCK_PX = 128  # a column is compared with the median of this many


class Streaks:
    def __init__(self) -> None:
        self.columns: set[int] = set()
        self._bands = 0
        self._lightest: F32 | None = None
        self._places: set[int] = set()
        self._samples = 0
        self._suspects: set[int] = set()

    def watch(self, pixels: U8, usable: U8, edges: tuple[int, int]) -> None:
        self._bands += 1
        if self._bands % STREAK_EVERY or not usable.any():
            return
        cloth = np.repeat(usable.any(axis=0), CELL)
        width = len(cloth) // STREAK_BLOCK_PX * STREAK_BLOCK_PX
        columns = column_sums(pixels, 3)[:width]
        columns = np.where(cloth[:width], columns / max(float(columns @ cloth[:width]) / int(cloth.sum()), 1), np.inf)
        self._lightest = columns if self._lightest is None else np.maximum(self._lightest, columns)
        self._places.add(sum(edges) // 2)
        self._samples += 1
        if self._samples >= STREAK_LEAST_SAMPLES and max(self._places) - min(self._places) >= STREAK_WANDER_PX:
            blocks = self._lightest.reshape(-1, STREAK_BLOCK_PX)
            usual = np.median(blocks, axis=1, keepdims=True)
            dark = set(np.flatnonzero(np.isfinite(usual) & (blocks < (1 - STREAK_DEPTH) * usual)).tolist())
            self.columns, self._suspects = dark & self._suspects, dark  # once can be a pattern's chance
            self._lightest, self._places, self._samples = None, set(), 0
