"""The papers' measure: cloth is cut into units of one repeat, and each is judged good or defective."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from weftscan.service.styles.style import Style

LEAST_UNIT_PX = 15  # a weave's repeat is far smaller than any unit in the paper, so several make one
UNIT_WITHOUT_REPEAT_PX = 24
MISS_WEIGHT = 2  # false units that are as bad as one missed; on the RCCR paper's own mix of units it is over 20

Counts = NDArray[np.int64]
Unit = tuple[int, int]  # width, lines


def unit_of(style: Style) -> Unit:
    width, lines = (
        round(repeat * math.ceil(LEAST_UNIT_PX / repeat)) if repeat else UNIT_WITHOUT_REPEAT_PX
        for repeat in style.repeat_px
    )
    return min(width, style.sample.shape[2]), min(lines, style.sample.shape[1])


def cut(pixels: np.ndarray, unit: Unit) -> np.ndarray:
    """(rows, columns, lines, width): the whole units, counted from the top left."""
    width, lines = unit
    rows, columns = len(pixels) // lines, pixels.shape[1] // width
    return pixels[: rows * lines, : columns * width].reshape(rows, lines, columns, width).swapaxes(1, 2)


def highest(pixels: np.ndarray, unit: Unit) -> np.ndarray:
    """Each unit's greatest value.

    One marked pixel marks a unit, in the truth and in every method's answer alike. So the mask itself scores 100%.
    """
    return np.asarray(cut(pixels, unit).max(axis=(2, 3)).ravel())


def tally(flagged: np.ndarray, truth: np.ndarray) -> Counts:
    """(..., 4): the defective units flagged and missed, then the good units flagged and passed."""
    kinds = (flagged & truth, ~flagged & truth, flagged & ~truth, ~flagged & ~truth)
    return np.stack([kind.sum(axis=-1) for kind in kinds], axis=-1)


def rates(counts: Counts) -> dict[str, float | None]:
    """Defects are the positives."""
    found, missed, false, passed = counts.tolist()
    parts = {"success": (found + passed, missed + false), "recall": (found, missed), "false": (false, passed)}
    return {key: round(part / (part + rest), 4) if part + rest else None for key, (part, rest) in parts.items()}


@dataclass(frozen=True, eq=False)
class Tuned:
    counts: Counts  # over all images, each at the setting that the others chose
    setting: int  # that all together choose


def tune(images: Sequence[Counts], defective_share: float | None = None) -> Tuned:
    """Choose by least weighted error among each image's (settings, 4) tallies. A lone image has to choose for itself.

    With `defective_share`, the error is that on units drawn so that this share is defective.
    """

    def best(counts: Counts) -> int:
        found, missed, false, passed = counts.T
        if defective_share is None:
            return int(np.argmin(MISS_WEIGHT * missed + false))
        miss_rate, false_rate = missed / np.maximum(found + missed, 1), false / np.maximum(false + passed, 1)
        return int(np.argmin(defective_share * miss_rate + (1 - defective_share) * false_rate))

    total = np.sum(images, axis=0)
    return Tuned(np.sum([own[best(total - own if len(images) > 1 else own)] for own in images], axis=0), best(total))
