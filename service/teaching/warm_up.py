"""Compiles the detectors before there is a style for them, so that the first roll does not wait."""

from dataclasses import replace

import numpy as np

from weftscan.drivers.source import Scale
from weftscan.service.detection.tile_inspector import TileInspector
from weftscan.service.model import Look
from weftscan.service.patterns.warm_up import warm_up_patterns
from weftscan.service.styles.style import Style
from weftscan.service.teaching.fit_detectors import fit_detectors

SCALE = Scale(0.14, 0.14)


def warm_up_detectors() -> None:
    """Fit every detector to a scrap of made-up weave, and inspect with them."""
    line, x = np.ogrid[:256, :256]
    weave = 128 + 30 * np.sin(x * np.pi / 4) + 30 * np.sin(line * np.pi / 4)
    cloth = np.random.default_rng(0).normal(weave, 4).astype(np.uint8)
    fitted = fit_detectors([cloth])
    tails = {name: replace(tail, one=1e6, faintest=1.0) for name, tail in fitted.tails.items()}
    style = Style("warm-up", SCALE, Look(128, 1), fitted.repeat_px, (0, 0), fitted.states, tails, 0, 1, cloth[None])
    TileInspector(style).warm_up()
    warm_up_patterns()
