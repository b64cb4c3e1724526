"""A yardstick for speed: the least that a texture detector does, written with care in NumPy and OpenCV alone.

Computers differ, so throughput is quoted as a multiple of this. Changing it changes every such figure.
"""

import time
from itertools import pairwise

import cv2
import numpy as np

from weftscan.kernels.jit import F32, U8

STRIP = (256, 4096)
CELL_PX, PATCH_CELLS = 4, 4
DIRECTIONS = np.exp(2j * np.pi * np.arange(6) / 6)
BLURS = (0.7, 1.2, 2.0, 3.4)  # in cells; each two give one scale
RINGS = [np.append(0, np.round(radius * np.exp(2j * np.pi * np.arange(8) / 8))) for radius in (1, 2, 4)]
MARGIN = 4  # cells
FEATURES = len(DIRECTIONS) * sum(map(len, RINGS))
RUNS = 40


def patch_distances(strip: U8, projection: F32) -> F32:
    """For each patch, the length of its McDerf features after one projection. The maps are pooled first."""
    across, along = (cv2.Sobel(strip, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1)))
    rows, columns = (side // CELL_PX for side in strip.shape)
    features = []
    for direction in DIRECTIONS:
        slopes = cv2.addWeighted(across, direction.real, along, direction.imag, 0)
        cells = cv2.resize(np.maximum(slopes, 0, out=slopes), (columns, rows), interpolation=cv2.INTER_AREA)
        padded = np.pad(cells, MARGIN, "symmetric")
        scales = pairwise(cv2.GaussianBlur(padded, (0, 0), blur) for blur in BLURS)
        for ring, (finer, coarser) in zip(RINGS, scales, strict=True):
            band = finer - coarser
            for point in ring + (MARGIN + PATCH_CELLS // 2) * (1 + 1j):
                features.append(
                    band[int(point.imag) :, int(point.real) :][: rows - 2 : PATCH_CELLS, : columns - 2 : PATCH_CELLS]
                )
    return np.asarray(np.linalg.norm(projection @ np.reshape(features, (FEATURES, -1)), axis=0), np.float32)


def mpx_per_cpu_s() -> float:
    """In the fastest tenth of its runs, since other work on the computer can only slow it."""
    random = np.random.default_rng(0)
    strip, projection = random.integers(256, size=STRIP, dtype=np.uint8), random.random((FEATURES,) * 2, np.float32)
    seconds = []
    for _ in range(RUNS):
        began = time.process_time()
        patch_distances(strip, projection)
        seconds.append(time.process_time() - began)
    return strip.size / sorted(seconds)[RUNS // 10] / 1e6
