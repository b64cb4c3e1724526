"""Finding where standing cloth lies, from its own picture."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

LEAST_LINES = 64  # fewer could all be alike by chance
NEIGHBOURS = 2  # lines this close to each other look alike
MOST_UNLIKENESS = 0.6  # of the line that matches, as a share of that of the next best


def standing_line(seen: Sequence[NDArray[np.uint8]], now: Sequence[NDArray[np.uint8]]) -> int | None:
    """Which of the lines that each camera has `seen` lies under the cameras `now`.

    The yarns' irregularities make each line of cloth unique. The match must be far better than that of any other line,
    so darkness, a bare background and cloth whose lines repeat exactly all give None.
    """
    if len(seen[0]) < LEAST_LINES:
        return None
    standing = np.hstack([_detail(picture.mean(axis=0, keepdims=True)) for picture in now])
    unlikeness = np.linalg.norm(np.hstack([_detail(picture) for picture in seen]) - standing, axis=1)
    best = int(unlikeness.argmin())
    others = unlikeness[np.abs(np.arange(len(unlikeness)) - best) > NEIGHBOURS]
    return best if unlikeness[best] < MOST_UNLIKENESS * others.min() else None


def _detail(pixels: np.ndarray) -> NDArray[np.float32]:
    """Steps across the yarns, as shares of the grey: a printed pattern and a change of light count for little."""
    grey = pixels.astype(np.float32)
    return np.asarray((grey[:, 2:] - grey[:, :-2]) / np.maximum(grey.mean(axis=1, keepdims=True), 1), np.float32)
