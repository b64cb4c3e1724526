"""How much of a 16-bit file's range its sensor used, which most files do not state."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

WHITES = (255, 1023, 4095, 16383, 65535)  # of sensors of 8, 10, 12, 14 and 16 bits
FULL = WHITES[-1]
TELLING_VALUES = 4  # fewer different values than this fall on some spacing by chance


@dataclass(frozen=True, eq=False)
class DeepPixels:
    """Grey or RGB samples of more than 8 bits, and the value of white if their file's header gives one."""

    samples: NDArray[np.uint16]
    stated_white: int | None = None


class Depth:
    """One judgement for all the pictures of a roll, so that a dark one stays darker than its neighbours."""

    def __init__(self, pictures: Iterable[DeepPixels]) -> None:
        used = np.zeros(FULL + 1, bool)
        self._whites: dict[int | None, int] = {}
        for picture in pictures:
            if (stated := picture.stated_white) is None:
                used[picture.samples] = True
            elif picture.samples.max() > stated:
                self._whites[stated] = FULL  # the stated bits are the top ones, as PNG prescribes
            else:
                self._whites.setdefault(stated, stated)
        values = np.flatnonzero(used)
        of_neighbours = [white for white in self._whites.values() if white >= values.max(initial=0)]
        self._whites[None] = min(of_neighbours) if of_neighbours else _white_of(values)

    def eight_bits(self, picture: DeepPixels) -> NDArray[np.uint8]:
        white = self._whites.get(picture.stated_white, FULL)
        # The top bits undo both usual ways of widening 8-bit data: shifting it, and stretching it to full scale.
        table: NDArray[np.uint8] = np.minimum(np.arange(FULL + 1) * 256 // (white + 1), 255).astype(np.uint8)
        return table[picture.samples]


def _white_of(values: NDArray[np.intp]) -> int:
    """The least that holds these values, unless their spacing shows them to be dim data of a greater depth."""
    holding = [white for white in WHITES if white >= values.max(initial=0)]
    if holding[0] == 255 or len(values) < TELLING_VALUES:
        return holding[0]
    if widened := [white for white in holding if _is_widened(values, white)]:
        return widened[-1]
    at_the_top = holding[0] == 16383 and not (values % 4).any()  # 12 or 14 bits, shifted up to fill the 16
    return FULL if at_the_top else holding[0]


def _is_widened(values: NDArray[np.intp], white: int) -> bool:
    """Whether they are all 8-bit values that were shifted or stretched to this white."""
    grey, rest = np.divmod(values, (white + 1) // 256)
    return bool(((rest == 0) | (np.abs(values - grey * white / 255) < 1)).all())
