"""Bringing cameras that started at different moments to the same line.

Their encoder counters are compared first. That is exact while the cloth stands, and leaves a few lines of doubt
while it moves, because each reading takes time. The cloth that two cameras both see then settles it.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from weftscan.drivers.cameras.link import CameraLink
from weftscan.drivers.cameras.position import Tracker, wrapped
from weftscan.drivers.source import Calibration, CameraCalibration, Strip

READINGS = 12
LEAST_OVERLAP_PX = 16
LEAST_COMMON_LINES = 24
LEAST_LIKENESS = 0.5


def align_counters(link: CameraLink, reference: CameraLink | None, line: int, strip_lines: int) -> None:
    """Give a camera that is about to start its tracker. The cloth is near `line`; with no `reference`, just there."""
    device = link.device
    assert device and device.encoder
    ticks_per_line = device.encoder.ticks_per_line
    link.count_doubt = device.forget_run_back()
    if reference and reference.device:
        offset, doubt = counter_offset(reference.device.count, device.count)
        zero = reference.tracker.zero + offset
        doubt += reference.count_doubt + link.count_doubt + (ticks_per_line % 1 > 0)  # lines may begin between ticks
        link.doubt_lines = reference.doubt_lines + math.ceil(doubt / ticks_per_line)
    else:
        zero = device.count() - line * ticks_per_line
    link.tracker = Tracker(line, strip_lines, zero, ticks_per_line)


def align_pictures(links: list[CameraLink], calibration: Calibration) -> None:
    """Settle the doubt of each running camera whose neighbour has none."""
    least = min(links, key=lambda link: (link.doubt_lines > 0, not link.tracker.anchored, link.doubt_lines))
    if least.doubt_lines:  # the camera that they were aligned with has gone, and this one takes its place
        for link in links:
            link.doubt_lines += least.doubt_lines * (link is not least)
        least.doubt_lines = 0
    for link in links:
        for other in links:
            if link.doubt_lines and not other.doubt_lines and abs(link.number - other.number) == 1:
                own, theirs = calibration.cameras[link.number], calibration.cameras[other.number]
                if (shift := overlap_shift(link.recent, own, other.recent, theirs, link.doubt_lines + 1)) is not None:
                    link.shift(shift)
    if not any(link.doubt_lines for link in links):
        for link in links:
            link.recent.clear()


def counter_offset(reference: Callable[[], float], other: Callable[[], float]) -> tuple[float, float]:
    """How many ticks `other` is ahead of `reference`, and the most by which that can be wrong."""
    before = reference()
    lows, highs, guess = [], [], None
    for _ in range(READINGS):
        seen, after = other(), reference()
        guess = seen - before if guess is None else guess
        low, high = sorted(wrapped(seen - count - guess) for count in (before, after))
        lows.append(low)
        highs.append(high)
        before = after
    assert guess is not None
    return guess + (max(lows) + min(highs)) / 2, abs(min(highs) - max(lows)) / 2


def overlap_shift(
    strips: Iterable[Strip], own: CameraCalibration, sure: Iterable[Strip], neighbour: CameraCalibration, reach: int
) -> int | None:
    """The lines to add to `strips` so that they match a neighbour's `sure` ones, if their overlap shows texture."""
    left = max(own.x_px, neighbour.x_px)
    right = min(own.x_px + own.width_px, neighbour.x_px + neighbour.width_px)
    if right - left < LEAST_OVERLAP_PX:
        return None
    spans = [
        (max(a, b + reach), min(a + len(strip.pixels), b + len(other.pixels) - reach), a, b, strip, other)
        for strip in strips
        for other in sure
        for a, b in [(strip.first_line + own.offset_lines, other.first_line + neighbour.offset_lines)]
    ]
    if not spans:
        return None
    top, bottom, a, b, strip, other = max(spans, key=lambda span: span[1] - span[0])
    if bottom - top < LEAST_COMMON_LINES:
        return None
    mine = _texture(strip.pixels[top - a : bottom - a, left - own.x_px : right - own.x_px])
    theirs = other.pixels[top - b - reach : bottom - b + reach, left - neighbour.x_px : right - neighbour.x_px]
    likeness = [np.vdot(mine, _texture(theirs[start : start + len(mine)])) for start in range(2 * reach + 1)]
    return int(np.argmax(likeness)) - reach if max(likeness) >= LEAST_LIKENESS else None


def _texture(pixels: np.ndarray) -> np.ndarray:
    """Without the sensor's column pattern, and of length 1."""
    texture = pixels - pixels.mean(axis=0)
    return np.asarray(texture / max(float(np.linalg.norm(texture)), 1e-9))
