"""Carries cloth on beyond the border of its picture, for filters that reach further than the picture does."""

import cv2
import numpy as np

from weftscan.kernels.jit import F32

MATCH_PX = (16, 64)  # across and along the border: short enough to follow a distorted pattern
FRAME_PX = 2  # scanners and cropping often leave a line of another grey round a picture


def continued_gradients(image: np.ndarray, margin: int) -> F32:
    """(2, lines + 2 margin, width + 2 margin): the derivatives along and across, with a margin of like cloth.

    A mirror would break the pattern's phase, which is just what a defect does. So each stretch of the border is
    looked up inside the picture, and what follows it there is copied. Gradients are copied, not greys, since
    uneven light would leave a step. A picture too small to search is mirrored.
    """
    grey = image.astype(np.float32)
    if min(grey.shape) < max(3 * margin, MATCH_PX[1] + 2 * FRAME_PX):
        return np.pad(np.array(np.gradient(grey)), ((0, 0), (margin, margin), (margin, margin)), "reflect")
    grey = grey[FRAME_PX:-FRAME_PX, FRAME_PX:-FRAME_PX]
    planes = np.array([grey, *np.gradient(grey)])
    for _ in range(4):
        planes = np.ascontiguousarray(np.rot90(_continued_below(planes, margin + FRAME_PX), axes=(1, 2)))
    return planes[1:]


def _continued_below(planes: F32, added: int) -> F32:
    """The first plane is matched, and all are copied."""
    grey, (depth, length) = planes[0], MATCH_PX
    width = grey.shape[1]
    below = np.empty((len(planes), added, width), np.float32)
    for left in [*range(0, width - length, length), width - length]:
        likeness = cv2.matchTemplate(grey[:-added], grey[-depth:, left : left + length], cv2.TM_CCOEFF_NORMED)
        x, line = cv2.minMaxLoc(likeness)[3]
        below[:, :, left : left + length] = planes[:, line + depth : line + depth + added, x : x + length]
    return np.concatenate([planes, below], axis=1)
