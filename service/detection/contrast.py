"""The contrast channels: spots, stains and lines against the cloth round them, and drifts against the cloth before."""

from collections.abc import Iterator
from typing import cast

import cv2
import numpy as np

from weftscan.kernels import interlacing
from weftscan.kernels.filters import GREY_ONE, Map, contrast, fixed_gaussian, gaussian, pool, smooth
from weftscan.kernels.jit import F32
from weftscan.kernels.shading import CELL
from weftscan.service.detection.area import Area, Response, axis, level_of
from weftscan.service.detection.contract import Channel, Detector, TeachingCloth
from weftscan.service.model import OVERVIEW_PX
from weftscan.service.styles.style import State

# Each in the pixels of the pyramid level that it is applied to.
SPECK = fixed_gaussian(1.05)  # the least blur that hides a weave
SPOT = fixed_gaussian(1.25)
BOX = fixed_gaussian(100)
YARN = fixed_gaussian(0.8)
GROUND = fixed_gaussian(1.0)
SIDEWAYS, LENGTHWAYS = fixed_gaussian(1.0), fixed_gaussian(2.0)
LIGHT = fixed_gaussian(2.5)
DRIFT = gaussian(1.5)
# A jerk is a rise in a row's median by more than STEADY levels. In places it is JERK times as strong as that.
STEADY, JERK = 0.4, 4

# Along and across, where a value is not that of one cell.
VALUE_PX = {"cloud": (16, 16), "weft": (8, 16), "pick": (8, 16)}


class Contrast(Detector):
    name = "contrast"
    channels = (
        Channel("dark speck", 2.0, evidence=1, compact=True, style_cue="grain"),
        Channel("bright speck", 3.6, evidence=1, compact=True),
        Channel("dark spot", 2.6, evidence=0.3, polarity=-1, compact=True),
        Channel("bright spot", 4.0, evidence=0.3, polarity=1, compact=True),
        Channel("dark stain", 3.5, 0.06, wide=True, polarity=-1),
        Channel("bright stain", 6.0, 0.1, wide=True, polarity=1),
        Channel("dark cloud", 3.5, 0.06, wide=True, polarity=-1),
        Channel("bright cloud", 8.0, 0.1, wide=True, polarity=1),
        Channel("dark warp", 4.0, overhang=(2, 0), evidence=0.15, follows_yarn=True),
        Channel("bright warp", 5.5, overhang=(2, 0), evidence=0.15, follows_yarn=True),
        Channel("dark weft", 4.0, overhang=(0, 4), evidence=0.08, follows_yarn=True),
        Channel("bright weft", 4.0, overhang=(0, 4), evidence=0.08, follows_yarn=True),
        Channel("dark pick", 3.5, overhang=(0, 4), evidence=0.08, follows_yarn=True),
        Channel("shade", 1.0, 0.1, overhang=(7, 7), drift=True),
        Channel("density", 1.0, 0.35, overhang=(7, 7), drift=True),
        Channel("bar", 4.0, 0.15, overhang=(2, 0), drift=True),
    )

    def fit(self, cloth: TeachingCloth) -> State:
        return {"pitch_px": np.array(interlacing.pitch([area.pixels for area in cloth.blocks]))}

    def respond(self, area: Area, state: State) -> Iterator[Response]:
        yield from _contrasts(area, int(state["pitch_px"]))
        yield from _drifts(area)


_CHANNELS = {channel.name: channel for channel in Contrast.channels}


def _contrasts(area: Area, pitch_px: int) -> Iterator[Response]:
    pyramid = area.pyramid
    half, cells = pyramid[0], pyramid[2]
    maps = {}
    for n, (name, blur) in enumerate((("speck", SPECK), ("spot", SPOT), ("stain", SPOT))):
        ground = smooth(pyramid[n + 2], GROUND, GROUND)
        maps[name] = contrast(pyramid[n], blur, blur, ground, (4, 4), (4 >> n, 4 >> n))
    maps["warp"] = contrast(pool(half, 4, 1), BOX, YARN, smooth(cells, BOX, GROUND), (1, 4), (1, 4))
    maps["weft"] = contrast(pool(half, 1, 8), YARN, BOX, smooth(pool(cells, 1, 2), GROUND, BOX), (4, 1), (4, 1))
    picks = interlacing.picks(area.lines, area.box.x, area.box.width, pitch_px)
    maps["pick"] = contrast(picks, SIDEWAYS, LENGTHWAYS, smooth(pool(picks, 4, 1), GROUND, LENGTHWAYS), (4, 1), (4, 1))
    # The median takes out specks, which on coarse cloth would drown a faint, wide stain.
    speckless = np.asarray(cv2.medianBlur(pyramid[3], 3), np.uint16)
    light = _resized(smooth(pyramid[4], LIGHT, LIGHT), *speckless.shape)
    maps["cloud"] = contrast(speckless, YARN, YARN, light, (1, 1), (1, 1))
    per_grey = GREY_ONE / (pool(light, len(light), 1)[0].astype(np.float32) + GREY_ONE)
    levels: dict[str, F32] = {}
    for name, parts in maps.items():
        bright, dark = parts[0], parts[1]
        along, across = VALUE_PX.get(name, (CELL, CELL))
        rows, columns = axis(0, len(dark), along, area.box.lines), axis(0, dark.shape[1], across, area.box.width)
        if _CHANNELS[f"dark {name}"].wide:
            share, spots = (_resized(row[None], 1, dark.shape[1])[0] for row in (per_grey, levels["spot"]))
            parts[:2] *= share
            levels[name] = spots * share
        else:
            levels[name] = level_of(parts[2], rows, columns)
        if name == "pick":
            dark -= _jerks(dark, levels[name])
        for channel, values in ((f"bright {name}", bright), (f"dark {name}", dark)):
            if channel in _CHANNELS:
                yield Response(channel, values, levels[name], rows, columns)


def _jerks(values: F32, level: F32) -> F32:
    """A jerk of the cloth stretches the weave on one scan line, all across. A pick is never that straight."""
    shares = values[:, ::4] / (level[::4] + 1e-6)
    middles = np.partition(shares, shares.shape[1] // 2)[:, shares.shape[1] // 2]
    return np.outer(JERK * np.maximum(middles - np.sort(middles)[len(middles) // 2] - STEADY, 0), level)


def _resized(values: Map, rows: int, columns: int) -> Map:
    return values if values.shape == (rows, columns) else cast(Map, cv2.resize(values, (columns, rows)))


def _drifts(area: Area) -> Iterator[Response]:
    """Changes too wide for any filter within a tile. They are not divided by a local level, which would hide them."""
    box, side = area.box, OVERVIEW_PX
    top, left = -(-box.line // side), -(-box.x // side)
    drift = area.tile.drift[:, top : box.end_line // side, left : box.end_x // side]
    if not drift.size:
        return
    rows = axis(top * side - box.line, drift.shape[1], side, box.lines)
    columns = axis(left * side - box.x, drift.shape[2], side, box.width)
    shade, density = map(np.ascontiguousarray, drift)
    for name, change in (("shade", shade), ("density", density)):
        values = np.abs(smooth(change, DRIFT, DRIFT))
        yield Response(name, values, np.ones(values.shape[1], np.float32), rows, columns)
    # A bar crosses the whole cloth, so it alone moves both quartiles of a row the same way.
    ranked = np.sort(density, axis=1)
    low, high = (ranked[:, ranked.shape[1] * quarter // 4, None] for quarter in (1, 3))
    low, high = low - np.sort(low, axis=0)[len(low) // 2], high - np.sort(high, axis=0)[len(high) // 2]
    values = np.minimum(np.abs(low), np.abs(high)) * (low * high > 0)
    yield Response("bar", values, np.ones(1, np.float32), rows, axis(0, 1, box.width, box.width))
