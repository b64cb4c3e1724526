"""The surface behind the cloth: how it is measured, and when a margin of the view may be taken for it."""

import numpy as np

from weftscan.drivers.source import Surface
from weftscan.kernels.jit import F32
from weftscan.service.model import Look

BLACK = 5.0  # grey; even a dark background returns more light than this
GREY_SLACK = (0.08, 3.0)  # a share of its grey, and grey levels, by which a background may have changed
SENSOR_DETAIL = 2.5  # noise alone gives this much
NOISE_SPREADS = 2.5  # times a surface's detail: four deviations of one pixel's noise
ROUGHEST = 10.0  # detail; a surface with more is no background
SMOOTHER = 0.75  # a background has at most this share of the cloth's detail, for its grey
BARE = 0.35  # and with under this share it can be told from cloth of its own grey
NEAR_SHARE = 0.05  # of the view; an edge may lie this much further in than was taught
DARK_SHARE = 0.4  # of the cloth's grey


def measure_surface(grey: F32, detail: F32) -> Surface:
    """From cells that are all background, but for some dirt or fringe."""
    greys, details = np.sort(grey, axis=None), np.sort(detail, axis=None)
    tail = len(greys) // 20
    return Surface(float(greys[tail]), float(greys[-1 - tail]), float(details[len(details) // 2]))


def limits(surface: Surface) -> tuple[float, float, float]:
    """The least grey, the greatest grey and the greatest detail of a cell that shows it."""
    slack = GREY_SLACK[0] * surface.grey + GREY_SLACK[1] + (surface.lightest - surface.darkest) / 4
    return surface.darkest - slack, surface.lightest + slack, 2.0 * surface.detail + SENSOR_DETAIL


def same_surface(known: Surface, other: Surface) -> bool:
    darkest, lightest, roughest = limits(known)
    return darkest <= other.darkest and other.lightest <= lightest and other.detail <= roughest


def could_be_background(margin: Surface, cloth: Surface) -> bool:
    """Shaded cloth keeps its detail for its grey, and a background has little."""
    smoother = margin.detail / (margin.grey + 1) < SMOOTHER * cloth.detail / (cloth.grey + 1)
    return margin.grey >= BLACK and (margin.detail <= SENSOR_DETAIL or (smoother and margin.detail <= ROUGHEST))


def is_distinct(background: Surface, cloth: Surface) -> bool:
    """Whether single pixels of the two can be told apart. A streaky roller may share the cloth's grey and detail."""
    darkest, lightest, roughest = limits(background)
    darkest, lightest = darkest - NOISE_SPREADS * background.detail, lightest + NOISE_SPREADS * background.detail
    flat = roughest < BARE * cloth.detail and background.lightest - background.darkest < BARE * cloth.detail
    return flat or cloth.lightest < darkest or lightest < cloth.darkest


def is_expected(look: Look, side: int, inset_px: int, view_px: int, dark: bool, calibrated: bool) -> bool:
    """Whether a style of unknown width leaves room for an unknown margin this wide, or it may be hidden cloth.

    `dark`: the margin returns little light, as where nothing lies under the camera.
    """
    if not look.fits(view_px) or inset_px <= look.insets_px[side] + NEAR_SHARE * view_px:
        return True
    return dark and not calibrated and not look.insets_px[side]  # a picture from the camera beside the taught one
