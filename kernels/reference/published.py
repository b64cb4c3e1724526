"""The two detection papers as published, written plainly.

RCCR: Lizarraga-Morales et al., defect detection by texture periodicity and a reduced coordinated clusters
representation. McDerf: fabric defect detection by multi-channel features and joint low-rank decomposition.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from weftscan.kernels.jit import F64, U8
from weftscan.kernels.lowrank import decompose, saliency

WINDOWS = (3, 5, 7, 9)
SELECTIVENESS = np.arange(1, 36) / 5  # C = 0.2, 0.4 ... 7

ORIENTATIONS = 6
RING_POINTS = 8
RADII = (4, 8, 16)  # px; the paper gives none, only that they grow exponentially
SIGMAS = (2.0, 4.0, 8.0, 16.0)


def binarise(image: U8) -> U8:
    """Histogram equalisation, then Otsu's threshold."""
    return np.asarray(cv2.threshold(cv2.equalizeHist(image), 0, 1, cv2.THRESH_OTSU)[1], np.uint8)


def rccr_histogram(unit: U8, window: int = 3) -> F64:
    """Equation 2 for a 1 x J and an I x 1 window, concatenated and normalised."""
    weights = 1 << np.arange(window)
    codes = (sliding_window_view(unit, window, axis=axis) @ weights for axis in (1, 0))
    counts = np.concatenate([np.bincount(code.ravel(), minlength=1 << window) for code in codes])
    return np.asarray(counts / counts.sum())


@dataclass(frozen=True, eq=False)
class OneClass:
    """Equations 3 to 6."""

    prototype: F64
    mean_distance: float
    deviation: float

    @classmethod
    def of(cls, histograms: F64) -> "OneClass":
        prototype = histograms.mean(axis=0)
        distances = np.abs(histograms - prototype).sum(axis=1)
        return cls(prototype, float(distances.mean()), float(distances.std()))

    def defective(self, histograms: F64, c: float) -> np.ndarray:
        distances = np.abs(histograms - self.prototype).sum(axis=1)
        low, high = self.mean_distance - 2 * self.deviation, self.mean_distance + c * self.deviation
        return np.asarray((distances < low) | (distances > high))

    def best_c(self, histograms: F64, truth: np.ndarray) -> tuple[float, float]:
        """The least error of equation 10 on labelled units, and the C that gives it."""
        return min((float(np.mean(self.defective(histograms, c) != truth)), float(c)) for c in SELECTIVENESS)


def mcderf_features(image: U8, step: int = 16) -> F64:
    """(6, 57, rows, columns): equations 1 to 5 at the middle of each `step` px patch."""
    gy, gx = np.gradient(image.astype(np.float32))
    ys, xs = (np.arange(size // step) * step + step // 2 for size in image.shape)
    turns = np.arange(RING_POINTS) * 2 * np.pi / RING_POINTS
    # A point takes its ring's scale and the neighbouring ones.
    taps = [(0, 0, 0)] + [
        (scale, round(radius * np.sin(turn)), round(radius * np.cos(turn)))
        for ring, radius in enumerate(RADII)
        for turn in turns
        for scale in range(max(ring - 1, 0), min(ring + 2, len(RADII)))
    ]
    matrices = []
    for angle in np.arange(ORIENTATIONS) * 2 * np.pi / ORIENTATIONS:
        rectified = np.maximum(gx * np.cos(angle) + gy * np.sin(angle), 0).astype(np.float32)
        blurred = np.array([cv2.GaussianBlur(rectified, (0, 0), sigma) for sigma in SIGMAS])
        reach = RADII[-1]
        dog = np.pad(blurred[:-1] - blurred[1:], ((0, 0), (reach, reach), (reach, reach)), "reflect")
        matrices.append([dog[scale][np.ix_(ys + reach + dy, xs + reach + dx)] for scale, dy, dx in taps])
    return np.array(matrices, np.float64)


def mcderf_saliency(image: U8, step: int = 16) -> F64:
    """Equations 7 and 9: each patch's saliency, from the joint decomposition of this image alone."""
    features = mcderf_features(image, step)
    _, sparse = decompose(features.reshape(*features.shape[:2], -1))
    return saliency(sparse).reshape(features.shape[2:])


def segment(saliencies: F64, spreads: float = 3) -> np.ndarray:
    """The paper cites a threshold without giving it. Ours is the mean plus so many standard deviations."""
    return np.asarray(saliencies > saliencies.mean() + spreads * saliencies.std())
