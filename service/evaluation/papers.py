"""Runs the two published methods on cloth, at every setting that their papers leave to be chosen."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import Any

import cv2
import numpy as np

from weftscan.kernels.jit import U8
from weftscan.kernels.reference import published
from weftscan.service.evaluation.units import Unit, cut, highest

BLOCK_PX = 256  # the papers' images
PATCH_PX = 16
TRAINING_UNITS = 400
PAPERS_DEFECTIVE_SHARE = 500 / 800  # of the units on which the RCCR paper chooses C

# The paper does not say whether it binarises the image or each unit, and does best now with one adjustment and now
# with the other.
BINARISINGS = tuple(product(("unit", "image"), ("equalised", "linear")))
RCCR_SETTINGS: list[dict[str, Any]] = [
    {"window": window, "c": float(c), "binarised": scope, "contrast": contrast}
    for (scope, contrast), window, c in product(BINARISINGS, published.WINDOWS, published.SELECTIVENESS)
]

# McDerf's paper cites its threshold without giving it. One that follows each block's spread suits defects of very
# different strengths, and a fixed one suits cloth that is mostly clean.
DEVIATIONS = np.arange(5, 81) / 10
EXCESSES = np.geomspace(1, 500, 66).round(2)
MCDERF_SETTINGS: list[dict[str, Any]] = [
    {"threshold": float(threshold), "rule": rule}
    for rule, thresholds in (("deviations above the mean", DEVIATIONS), ("above the median", EXCESSES))
    for threshold in thresholds
]


def _blocks(shape: tuple[int, ...]) -> Iterator[tuple[slice, ...]]:
    """Equal pieces, as near the papers' size as they can be."""
    cuts = (np.linspace(0, size, max(round(size / BLOCK_PX), 1) + 1).astype(int).tolist() for size in shape)
    return product(*([slice(start, end) for start, end in pairwise(own)] for own in cuts))


def _before_cutting(cloth: U8, scope: str, contrast: str) -> U8:
    if scope == "unit":
        return cloth
    bits = np.empty_like(cloth)
    for block in _blocks(cloth.shape):
        bits[block] = published.binarise(cloth[block], contrast == "equalised")
    return bits


def _after_cutting(units: U8, scope: str, contrast: str) -> U8:
    return np.array([published.binarise(unit, contrast == "equalised") for unit in units]) if scope == "unit" else units


class PublishedRccr:
    def __init__(self, good_cloth: U8, unit: Unit) -> None:
        """Train on overlapping units from random places in (pieces, lines, width) of cloth."""
        self._unit = width, lines = unit
        room = np.subtract(good_cloth.shape, (0, lines - 1, width - 1))
        places = np.random.default_rng(0).integers(room, size=(TRAINING_UNITS, 3))
        self._models: dict[tuple[str, str], dict[int, published.OneClass]] = {}
        for way in BINARISINGS:
            pieces = [_before_cutting(piece, *way) for piece in good_cloth]
            bits = _after_cutting(np.array([pieces[i][y : y + lines, x : x + width] for i, y, x in places]), *way)
            self._models[way] = {
                window: published.OneClass.of(published.rccr_histogram(bits, window)) for window in published.WINDOWS
            }

    def verdicts(self, cloth: U8) -> np.ndarray:
        """(RCCR_SETTINGS, units): which are defective."""
        flagged, every_c = [], published.SELECTIVENESS[:, None]
        for way, models in self._models.items():
            rows = [_after_cutting(row, *way) for row in cut(_before_cutting(cloth, *way), self._unit)]
            for window, model in models.items():
                flagged.append(np.hstack([model.defective(published.rccr_histogram(r, window), every_c) for r in rows]))
        return np.vstack(flagged)


def mcderf_verdicts(cloth: U8, unit: Unit) -> np.ndarray:
    """(MCDERF_SETTINGS, units): which hold a pixel of the segmented saliency map."""
    deviations, excesses = np.zeros((2, *cloth.shape), np.float32)
    for block in _blocks(cloth.shape):
        lines, width = cloth[block].shape
        if min(lines, width) < 2 * PATCH_PX:
            continue
        patches = published.mcderf_saliency(cloth[block], PATCH_PX)
        # A saliency belongs to the middle of its patch, and the paper's outlines are finer than patches.
        pixels = cv2.resize(patches, None, fx=PATCH_PX, fy=PATCH_PX)
        pixels = np.pad(pixels, ((0, lines % PATCH_PX), (0, width % PATCH_PX)), "edge")
        deviations[block] = (pixels - patches.mean()) / (patches.std() + 1e-9)
        excesses[block] = pixels - np.median(patches)
    return np.vstack([highest(deviations, unit) > DEVIATIONS[:, None], highest(excesses, unit) > EXCESSES[:, None]])
