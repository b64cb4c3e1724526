"""How much each pick differs from the next. Where one is missing, two alike lie side by side at an unchanged grey."""

from collections.abc import Sequence

import cv2
import numpy as np

from weftscan.kernels.filters import GREY_ONE
from weftscan.kernels.jit import U8, U16, kernel, loop

ALONG_PX = 16  # of a pick in one value
WIDEST_PITCH = 12  # px
LEVELLING = 1.01  # the difference has all but stopped growing when one pixel more adds less than this


def pitch(blocks: Sequence[U8]) -> int:
    """The rows from one pick to the next: the least shift at which the cloth is about most unlike itself."""
    shifts = range(1, WIDEST_PITCH + 1)
    unlike = np.median([[cv2.absdiff(block[n:], block[:-n]).mean() for n in shifts] for block in blocks], axis=0)
    return next((n for n in shifts[:-1] if unlike[n] < LEVELLING * unlike[n - 1]), WIDEST_PITCH)


@loop
def _apart(a: np.uint8, b: np.uint8) -> np.uint16:
    return np.uint16(np.subtract(max(a, b), min(a, b)))


@loop
def _row(a: U8, b: U8, c: U8, d: U8, sums: U16, fours: U16, out: U16) -> None:
    for i in range(len(sums)):
        sums[i] = np.add(_apart(a[i], b[i]), _apart(c[i], d[i]))
    for source, target in ((sums, fours), (fours, out)):
        for i in range(len(target)):
            target[i] = np.add(np.add(source[4 * i], source[4 * i + 1]), np.add(source[4 * i + 2], source[4 * i + 3]))
    for i in range(len(out)):
        out[i] *= GREY_ONE // (2 * ALONG_PX)


@kernel
def picks(pixels: U8, x: int, width: int, pitch: int) -> U16:
    """(rows / 2, width / 16) means of |I(x, y) - I(x, y + pitch)| in fixed point, centred on y."""
    out = np.empty((len(pixels) // 2, width // ALONG_PX), np.uint16)
    sums, fours = np.empty(width, np.uint16), np.empty(width // 4, np.uint16)
    for row in range(len(out)):
        top = min(max(2 * row - pitch // 2, 0), len(pixels) - pitch - 2)
        a, b, c, d = pixels[top, x:], pixels[top + pitch, x:], pixels[top + 1, x:], pixels[top + pitch + 1, x:]
        _row(a, b, c, d, sums, fours, out[row])
    return out
