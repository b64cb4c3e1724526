"""The two detection papers as published, written plainly.

RCCR: Lizarraga-Morales et al., defect detection by texture periodicity and a reduced coordinated clusters
representation. McDerf: fabric defect detection by multi-channel features and joint low-rank decomposition.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from weftscan.kernels.jit import F64, U8
from weftscan.kernels.lowrank import decompose, saliency
from weftscan.kernels.reference.border import continued_gradients

WINDOWS = (3, 5, 7, 9)
SELECTIVENESS = np.arange(1, 36) / 5  # C = 0.2, 0.4 ... 7

ORIENTATIONS = 6
RING_POINTS = 8
RADII = (4, 8, 16)  # px; the paper gives none, only that they grow exponentially
SIGMAS = (2.0, 4.0, 8.0, 16.0)
SPARSITY_WEIGHT = 0.85  # λ for 256 patches; the paper gives none. Lower ones put the pattern itself into S
MARGIN_PX = 32  # beyond the border: the outer ring, and the bulk of the widest Gaussian round it


def binarise(image: U8, equalise: bool = True) -> U8:
    """Histogram equalisation, then Otsu's threshold. Without the first it is the paper's linear adjustment."""
    adjusted = cv2.equalizeHist(image) if equalise else image
    return np.asarray(cv2.threshold(adjusted, 0, 1, cv2.THRESH_OTSU)[1], np.uint8)


def rccr_histogram(units: U8, window: int = 3) -> F64:
    """Equation 2 for a 1 x J and an I x 1 window, concatenated and normalised.

    `units` is (..., lines, width) of 0 and 1, and the result is (..., 2 * 2^window).
    """
    stack, bins = units.reshape(-1, *units.shape[-2:]).astype(np.int32), 1 << window
    halves = []
    for bits in (stack, stack.transpose(0, 2, 1)):
        places = bits.shape[2] - window + 1
        codes = sum(bits[:, :, j : j + places] << j for j in range(window))
        apart = codes + bins * np.arange(len(stack))[:, None, None]  # each unit counts into bins of its own
        halves.append(np.bincount(apart.ravel(), minlength=bins * len(stack)).reshape(-1, bins))
    counts = np.hstack(halves).reshape(*units.shape[:-2], 2 * bins)
    return np.asarray(counts / counts.sum(axis=-1, keepdims=True))


@dataclass(frozen=True, eq=False)
class OneClass:
    """Equations 3 to 6."""

    prototype: F64
    mean_distance: float
    deviation: float

    @classmethod
    def of(cls, histograms: F64) -> OneClass:
        prototype = histograms.mean(axis=0)
        distances = np.abs(histograms - prototype).sum(axis=1)
        return cls(prototype, float(distances.mean()), float(distances.std()))

    def defective(self, histograms: F64, c: float | F64) -> np.ndarray:
        """A column of values for `c` gives a row of verdicts for each."""
        distances = np.abs(histograms - self.prototype).sum(axis=1)
        low, high = self.mean_distance - 2 * self.deviation, self.mean_distance + c * self.deviation
        return np.asarray((distances < low) | (distances > high))


def mcderf_features(image: U8, step: int = 16) -> F64:
    """(6, 57, rows, columns): equations 1 to 5 at the middle of each `step` px patch."""
    gy, gx = continued_gradients(image, MARGIN_PX)
    ys, xs = (np.arange(size // step) * step + step // 2 + MARGIN_PX for size in image.shape)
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
        dog = blurred[:-1] - blurred[1:]
        matrices.append([dog[scale][np.ix_(ys + dy, xs + dx)] for scale, dy, dx in taps])
    return np.array(matrices, np.float64)


def mcderf_saliency(image: U8, step: int = 16) -> F64:
    """Equations 7 and 9: each patch's saliency, from the joint decomposition of this image alone."""
    features = mcderf_features(image, step)
    matrices = features.reshape(*features.shape[:2], -1)
    _, sparse = decompose(matrices, SPARSITY_WEIGHT * (256 / matrices.shape[2]) ** 0.5)
    return _level_rim(saliency(sparse).reshape(features.shape[2:]), -(-RADII[-1] // step))


def _level_rim(saliencies: F64, rings: int) -> F64:
    """Bring each outer ring of patches down to the median of the rest: what they see beyond the border is a guess."""
    rows, columns = (np.minimum(np.arange(size), np.arange(size)[::-1]) for size in saliencies.shape)
    depth = np.minimum.outer(rows, columns)
    if depth.max() < rings:
        return saliencies
    levelled, usual = saliencies.copy(), np.median(saliencies[depth >= rings])
    for ring in range(rings):
        levelled[depth == ring] -= max(np.median(saliencies[depth == ring]) - usual, 0)
    return np.maximum(levelled, 0)
