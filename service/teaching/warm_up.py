"""Compiles the detectors before there is a style for them, so that the first roll does not wait."""

import numpy as np

from weftscan.drivers.source import Scale
from weftscan.service.detection.area import whole_tile
from weftscan.service.detection.tile_inspector import TileInspector
from weftscan.service.patterns.warm_up import warm_up_patterns
from weftscan.service.teaching.teach import learn

SCALE = Scale(0.14, 0.14)


def warm_up_detectors() -> None:
    """Teach a scrap of made-up weave and inspect with it. It has a repeat, so every detector takes part."""
    line, x = np.ogrid[:256, :256]
    weave = 128 + 30 * np.sin(x * np.pi / 4) + 30 * np.sin(line * np.pi / 4)
    cloth = np.random.default_rng(0).normal(weave, 4).astype(np.uint8)
    TileInspector(learn("warm-up", SCALE, [whole_tile(cloth)]).style).warm_up()
    warm_up_patterns()
