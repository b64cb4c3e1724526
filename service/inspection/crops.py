"""The part of a defect's picture that the classifier sees, in training and on the line alike."""

import numpy as np
from numpy.typing import NDArray

from service.model import Box, Picture

MARGIN_PX = 24  # of cloth round the defect
LEAST_SIDE_PX = 64


def _span(start: int, size: int, available: int) -> slice:
    end = min(start + size, available)
    start = max(start, 0)
    side = min(max(end - start + 2 * MARGIN_PX, LEAST_SIDE_PX), available)
    first = min(max((start + end - side) // 2, 0), available - side)
    return slice(first, first + side)


def crop_of(picture: Picture, box: Box) -> NDArray[np.uint8]:
    lines, width = picture.pixels.shape
    return picture.pixels[_span(box.line - picture.line, box.lines, lines), _span(box.x - picture.x, box.width, width)]
