"""Made-up cloth with a pattern, painted straight into an array, which is quicker than the simulator."""

from functools import cache

import cv2
import numpy as np

from weftscan.service.detection.pipeline import tiles_of
from weftscan.service.patterns.learning import learn_pattern
from weftscan.service.patterns.lengths import Lengths
from weftscan.service.sources import open_source

WIDTH = 1024


def stripes(x, y):
    return np.where(x % 130 < 50, 0.6, 1.2) + 0 * y


def weft_stripes(x, y):
    return stripes(y, x)


def slanting_stripes(x, y):
    return stripes(x + y / 2, y)


def irregular_stripes(x, y):
    return np.array([0.6, 1.1, 0.8, 1.2, 0.5, 1.1, 0.7, 1.2])[np.searchsorted([90, 250, 290, 520, 660, 700, 930], x)]


def check(x, y):
    return np.where(x % 150 < 70, 0.75, 1.1) * np.where(y % 210 < 90, 0.75, 1.1)


def overcheck(x, y):
    """Every third bar has a fine line in it."""
    return check(x, y) * np.where(abs(y % 630 - 150) < 4, 0.6, 1)


def half_drop(x, y):
    return np.where(np.hypot(x % 220 - 110, (y + x // 220 * 180) % 360 - 180) < 60, 0.5, 1.1)


def one_panel(x, y):
    """A print with no repeat across."""
    inks = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(210, WIDTH // 8 + 8)), (0, 0), 3)[70:140]
    return np.where(inks[(y % 560 // 8).astype(int), (x // 8).astype(int)] > 0, 0.6, 1.1)


def painted(pattern, lines=2048, seed=0, place=lambda x, y: (x, y)):
    """`place` gives the point of the pattern that each pixel shows."""
    y, x = np.mgrid[:lines, :WIDTH].astype(np.float32)
    weave = 120 + 14 * np.sin(1.3 * x + 0.9 * y) + 6 * np.random.default_rng(seed).standard_normal(x.shape, np.float32)
    return (weave * cv2.blur(pattern(*place(x, y)).astype(np.float32), (3, 3))).clip(0, 255).astype(np.uint8)


def source(pixels):
    return open_source(pixels, None, None)


def learnt_from(*pictures):
    lengths = Lengths()
    for pixels in pictures:
        list(lengths.keep(tiles_of(source(pixels), None)))
    return learn_pattern(lengths)


@cache
def learnt(pattern):
    return learnt_from(painted(pattern))
