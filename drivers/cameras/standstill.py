"""Showing that the cloth has not moved while nobody read the cameras.

Neither witness is enough alone. An encoder counter shows the same count every few metres, and a print repeats.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.cameras.device import Device, Encoder
from weftscan.drivers.cameras.position import wrapped
from weftscan.drivers.line import ClothPosition
from weftscan.drivers.source import Strip

LEAST_LINES = 64  # fewer could all be alike by chance
NEIGHBOURS = 2  # lines this close to each other look alike
MOST_UNLIKENESS = 0.6  # of the line that matches, as a share of that of the next best


def standing_line(devices: Sequence[Device], last_seen: Sequence[Strip], position: ClothPosition) -> int | None:
    """The line at which the cloth stands, if both the counters and the pictures put it at `position`."""
    if not (encoder := devices[0].encoder) or _counted_line(devices, position, encoder) is None:
        return None
    row = matching_row([strip.pixels for strip in last_seen], [device.look() for device in devices])
    counted = _counted_line(devices, position, encoder)  # again, since looking takes most of a second
    if row is None or counted is None:
        return None
    pictured, lines_per_tick = last_seen[0].first_line + row + 1, max(1 / encoder.ticks_per_line, 1)
    if abs(pictured - counted) < lines_per_tick:
        return pictured
    return counted if abs(pictured - counted) <= lines_per_tick + NEIGHBOURS else None


def _counted_line(devices: Sequence[Device], position: ClothPosition, encoder: Encoder) -> int | None:
    """None if it has moved by more than an encoder trembles. One camera is enough: others may have lost their power."""
    for device, count in zip(devices, position.counts, strict=True):
        ticks = round(wrapped(device.count() - count))
        if abs(ticks) <= max(encoder.ticks_per_line, 1):
            return round(position.line + ticks / encoder.ticks_per_line)
    return None


def matching_row(seen: Sequence[NDArray[np.uint8]], now: Sequence[NDArray[np.uint8]]) -> int | None:
    """Which of the lines that each camera has `seen` lies under the cameras `now`.

    The yarns' irregularities make each line of cloth unique. The match must be far better than that of any other line,
    so darkness, a bare background and cloth whose lines repeat exactly all give None.
    """
    if len(seen[0]) < LEAST_LINES:
        return None
    standing = np.hstack([_detail(picture.mean(axis=0, keepdims=True)) for picture in now])
    unlikeness = np.linalg.norm(np.hstack([_detail(picture) for picture in seen]) - standing, axis=1)
    best = int(unlikeness.argmin())
    others = unlikeness[np.abs(np.arange(len(unlikeness)) - best) > NEIGHBOURS]
    return best if unlikeness[best] < MOST_UNLIKENESS * others.min() else None


def _detail(pixels: np.ndarray) -> NDArray[np.float32]:
    """Steps across the yarns, as shares of the grey: a printed pattern and a change of light count for little."""
    grey = pixels.astype(np.float32)
    return np.asarray((grey[:, 2:] - grey[:, :-2]) / np.maximum(grey.mean(axis=1, keepdims=True), 1), np.float32)
