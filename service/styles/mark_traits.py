"""A few numbers that say what a mark looks like, from its picture and its box alone.

It runs in the keeper, so it is cheap. Styles store these numbers, so a change to their meaning needs a new format.
"""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.source import Scale
from weftscan.service.model import Box, Picture

AROUND_PX = 48  # of good cloth to compare with: more than a pattern's repeat
LONGEST_PX = 320  # of a longer mark the middle is measured, which bounds the time
PEAK_RATIO = 3.0  # a frequency that stands this far above its neighbours is the cloth's own
NOISE_SIGMAS = 3.0  # good cloth seldom stands out by more
FAINT = 0.15  # added to a contrast before its logarithm, so that those near the cloth's noise are alike
PATCH = (7, 7)  # about 2 mm, at the half resolution that marks are measured at

Plane = NDArray[np.float32]


class Traits(NamedTuple):
    """Sizes and contrasts are logarithms, so that a difference is a ratio."""

    extent: float  # the box's diagonal in mm, which goes on where the picture ends
    length: float  # of what stands out, in mm along its own axis
    breadth: float
    dark: float  # the greatest contrast of each sign, as a share of the cloth's grey
    bright: float
    solid: float  # the greatest contrast that is left after blurring over a patch
    polarity: float  # from -1, all dark, to 1, all bright
    weave: float  # the finest detail in it over that of the cloth around
    relief: float  # likewise for detail of about 2 mm
    direction: float  # from -1, a line along the roll, through 0, round or slanting, to 1, a line across
    elongation: float  # length over breadth
    grey: float  # its own over the cloth's; unlike a contrast, it does not depend on what part of a pattern it hides
    fill: float  # the mean contrast where it stands out, over the greatest


def extent_of(box: Box, scale: Scale) -> float:
    return math.log(math.hypot(box.width * scale.mm_per_px, box.lines * scale.mm_per_line))


def _span(start: int, size: int, available: int) -> tuple[slice, slice]:
    """Along one axis: the window in the picture, and the box in that window at half the resolution."""
    first, end = max(start, 0), min(start + size, available)
    excess = max(end - first - LONGEST_PX, 0) // 2
    first, end = first + excess, end - excess
    low, high = max(first - AROUND_PX, 0), min(end + AROUND_PX, available)
    return slice(low, high - (high - low) % 2), slice((first - low) // 2, max(end - low, 0) // 2)


def _halved(pixels: NDArray[Any]) -> Plane:
    return np.asarray(cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.float32)


def _blurred(plane: Plane, sigma: float) -> Plane:
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), sigma), np.float32)


def _mean(values: NDArray[Any], weights: NDArray[Any]) -> float:
    return float((values * weights).sum() / weights.sum())


def _without_pattern(plane: Plane) -> Plane:
    """Weave and pattern are sharp peaks in the spectrum, and a mark is not, so the peaks are cut off."""
    lines, width = plane.shape
    padded = np.zeros((cv2.getOptimalDFTSize(lines), cv2.getOptimalDFTSize(width)), np.float32)
    padded[:lines, :width] = plane
    spectrum = np.asarray(cv2.dft(padded, flags=cv2.DFT_COMPLEX_OUTPUT), np.float32)
    power = np.abs(spectrum.view(np.complex64)[..., 0]) + 1e-6
    usual = np.exp(cv2.blur(np.log(power), (5, 5)))
    down, across = (np.fft.fftfreq(side, 2) for side in padded.shape)
    # What is broader than any repeat is the mark's own, however sharp its peak.
    repeating = (power > PEAK_RATIO * usual) & (down[:, None] ** 2 + across**2 > AROUND_PX**-2)
    spectrum *= np.where(repeating, usual / power, 1)[..., None]
    return np.asarray(cv2.idft(spectrum, flags=cv2.DFT_SCALE | cv2.DFT_REAL_OUTPUT), np.float32)[:lines, :width]


def _axes(weights: NDArray[Any], scale: Scale) -> tuple[float, float, float]:
    """Length, breadth and direction of the ellipse with these weights' moments."""
    moments, across_mm, along_mm = cv2.moments(weights), 2 * scale.mm_per_px, 2 * scale.mm_per_line
    across = (moments["mu20"] / moments["m00"] + 1) * across_mm**2
    along = (moments["mu02"] / moments["m00"] + 1) * along_mm**2
    both = moments["mu11"] / moments["m00"] * across_mm * along_mm
    mean, apart = (across + along) / 2, math.hypot((across - along) / 2, both)
    return 4 * math.sqrt(mean + apart), 4 * math.sqrt(mean - apart), (across - along) / (across + along)


def traits_of(picture: Picture, box: Box, scale: Scale) -> Traits | None:
    """None if the picture does not show both the mark and some cloth beside it."""
    rows, own_rows = _span(box.line - picture.line, box.lines, picture.pixels.shape[0])
    columns, own_columns = _span(box.x - picture.x, box.width, picture.pixels.shape[1])
    if own_rows.start >= own_rows.stop or own_columns.start >= own_columns.stop:
        return None
    pixels, own = picture.pixels[rows, columns], (own_rows, own_columns)
    grey = _halved(pixels)
    around = np.ones(grey.shape, bool)
    around[own] = False
    if around.sum() < AROUND_PX:
        return None
    grey /= max(float(grey[around].mean()), 1.0)
    rest = _without_pattern(grey - 1)
    relief = np.abs(_blurred(grey, 1.5) - _blurred(grey, 3)) + 0.005
    fine = _blurred(rest - rest[around].mean(), 0.7)
    mark, noise = fine[own], float(fine[around].std())
    size = np.abs(mark)
    peak = float(size.max())
    if peak < 1e-4:  # a blank picture
        return None
    # What stands out both from the cloth's noise and beside the peak; of a faint mark, at least its top.
    floor = min(max(NOISE_SIGMAS * noise, peak / 3), 0.7 * peak)
    weights = np.clip(size - floor, 0, floor / 2)
    length, breadth, direction = _axes(weights, scale)
    detail = _halved(cv2.absdiff(pixels, cv2.blur(pixels, (3, 3)))) + 0.5
    return Traits(
        extent=extent_of(box, scale),
        length=math.log(length),
        breadth=math.log(breadth),
        dark=math.log(max(-float(mark.min()), 0) + FAINT),
        bright=math.log(max(float(mark.max()), 0) + FAINT),
        solid=math.log(float(np.abs(cv2.blur(fine, PATCH)[own]).max()) + FAINT),
        polarity=_mean(np.sign(mark), weights),
        weave=math.log(_mean(detail[own], weights) / detail[around].mean()),
        direction=direction,
        relief=math.log(_mean(relief[own], cv2.blur(weights, PATCH)) / relief[around].mean()),
        elongation=math.log(length / breadth),
        grey=math.log(_mean(grey[own], weights) + FAINT),
        fill=math.log(_mean(cv2.blur(np.abs(fine), PATCH)[own], weights) / peak),
    )
