"""A loose fibre: its curled path, and the pixels that it covers."""

import numpy as np

from weftscan.simulators.distortion import Floats
from weftscan.simulators.weave import Light

SEGMENTS = 48
CURL = 0.3  # standard deviation of the turn from one segment to the next, in radians: a loop or two in a fibre


def curled_path(random: np.random.Generator) -> Floats:
    """Points (across, along) of a fibre that touches all four sides of the square from -1 to 1."""
    turns = np.convolve(random.normal(0, CURL, SEGMENTS + 8), np.ones(8) / np.sqrt(8), "valid")
    heading = random.uniform(0, 2 * np.pi) + turns.cumsum()
    path = np.stack([np.cos(heading), np.sin(heading)], axis=1).cumsum(axis=0)
    return np.asarray(2 * (path - path.min(axis=0)) / np.ptp(path, axis=0) - 1)


def fibre_cover(path: Floats, across: Light, along: Light, width_px: float) -> Light:
    """The share of each pixel that the fibre covers. The path and the pixels' places are in pixels."""
    nearest = np.full(np.broadcast_shapes(across.shape, along.shape), np.inf, np.float32)
    for (x, y), (dx, dy) in zip(path[:-1].tolist(), np.diff(path, axis=0).tolist(), strict=True):
        share = np.clip(((across - x) * dx + (along - y) * dy) / (dx * dx + dy * dy), 0, 1)
        np.minimum(nearest, (across - x - share * dx) ** 2 + (along - y - share * dy) ** 2, out=nearest)
    return np.asarray(np.clip(width_px / 2 + 0.5 - np.sqrt(nearest), 0, 1))
