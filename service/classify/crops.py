"""The part of a defect's picture that the classifier sees, in training and on the line alike."""

import numpy as np
from numpy.typing import NDArray

from weftscan.service.model import Box, Picture

MARGIN_PX = 24  # of cloth round the defect
LEAST_SIDE_PX = 64
SIDES_PX = (16, 1024)  # the least and the most that the filters are given


def _span(start: int, size: int, available: int) -> slice:
    end = min(start + size, available)
    start = max(start, 0)
    side = min(max(end - start + 2 * MARGIN_PX, LEAST_SIDE_PX), available)
    first = min(max((start + end - side) // 2, 0), available - side)
    return slice(first, first + side)


def crop_of(picture: Picture, box: Box) -> NDArray[np.uint8]:
    lines, width = picture.pixels.shape
    return picture.pixels[_span(box.line - picture.line, box.lines, lines), _span(box.x - picture.x, box.width, width)]


def middle_of(crop: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The crop itself, or the middle of a huge one, or a tiny one mirrored out."""
    least, most = SIDES_PX
    line, x = (max(size - most, 0) // 2 for size in crop.shape)
    middle = crop[line : line + most, x : x + most]
    return np.pad(middle, [(0, max(least - size, 0)) for size in middle.shape], "symmetric")
