"""Compiles the patterns' kernels before there is a style with a pattern, so that its first roll does not wait."""

import numpy as np

from weftscan.kernels.shading import measure_cells
from weftscan.service.model import Band, Pattern, Tile
from weftscan.service.patterns.division import divided
from weftscan.service.patterns.follower import Follower
from weftscan.service.patterns.sheet import MARGIN_PX, sheet_of

REPEAT_PX, SIDE_PX = 128.0, 256


def warm_up_patterns() -> None:
    """Follow a made-up check through a tile, and divide it out."""
    waves = np.sin(np.arange(REPEAT_PX / 2 + MARGIN_PX) * 4 * np.pi / REPEAT_PX)
    tones = (128 + 60 * np.add.outer(waves, waves)).astype(np.uint8)
    pattern = Pattern(tones, 4.0, 0.004, ((REPEAT_PX, 0.0), (0.0, REPEAT_PX)), ("repeat", "repeat"), 0.001, 0.02)
    pixels = np.exp(4 + 0.004 * tones[: SIDE_PX // 2, : SIDE_PX // 2]).astype(np.uint8).repeat(2, 0).repeat(2, 1)
    follower, grey = Follower(pattern), measure_cells(pixels)[0]
    usable = np.ones(grey.shape, np.uint8)
    follower.follow(grey, 0, usable)
    band = Band(0, SIDE_PX, SIDE_PX, (0, SIDE_PX))
    divided(Tile(band, pixels, 0, usable, usable[:0], placement=follower.placement), sheet_of(pattern))
