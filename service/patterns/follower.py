"""What acquisition does with a pattern: it places each tile in it, and judges the light by what is left."""

import numpy as np

from weftscan.kernels.jit import F32, U8
from weftscan.kernels.scoring import middle
from weftscan.service.model import Pattern, Placement
from weftscan.service.patterns.sheet import PLAIN_GREY, sheet_of
from weftscan.service.patterns.tracker import Tracker

OTHER_INK = 1.25  # by which a grey may lie beyond the pattern's own and still be one of its inks


class Follower:
    """For one unbroken piece of web. Its attributes are those of the last tile."""

    def __init__(self, pattern: Pattern) -> None:
        self._sheet = sheet_of(pattern)
        self._tracker = Tracker(self._sheet)
        self.placement: Placement | None = None
        self.plain: F32 = np.empty((0, 0), np.float32)

    def follow(self, grey: F32, first_line: int, cloth: U8) -> F32:
        """The greys that the cells would have with no pattern. Where it is lost, only its mean is divided out."""
        followed = self._tracker.follow(grey, cloth, first_line)
        self.placement = followed.placement if followed else None
        step, first = self._sheet.scale(1)
        expected = followed.fit.greys if followed else np.float32(first + step * self._sheet.mean_tone)
        self.plain = grey * np.exp(np.float32(np.log(PLAIN_GREY)) - expected)
        return self.plain

    def lit(self, grey: F32, plain: F32, cloth: np.ndarray) -> F32:
        """The plain greys of blocks, as far as they tell of the light. One ink in place of another is only a defect."""
        usual, (step, first) = middle(plain[cloth]) or PLAIN_GREY, self._sheet.scale(1)
        darkest, lightest = np.exp(first + step * np.array([0, 255])) * usual / PLAIN_GREY
        is_ink = (grey > darkest / OTHER_INK) & (grey < lightest * OTHER_INK)
        return np.where(is_ink, plain.clip(usual / OTHER_INK, usual * OTHER_INK), plain)
