"""The three detectors, as channels that each respond to one kind of departure from good cloth."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from kernels import mcderf, rccr
from kernels.filters import contrast, gaussian, halve, pool, smooth
from kernels.jit import F32, I32, U8
from kernels.scoring import local_level, norms
from kernels.shading import CELL
from service.inspection.catalogue import CHANNELS
from service.inspection.style import Texture
from service.model import OVERVIEW_PX, Box, Tile

PATCH = CELL * mcderf.PATCH_CELLS
MIRRORED = 0.7  # where cloth is mirrored it counts twice in a mean
RIM_PATCHES = 2
NEIGHBOURING_UNITS = 8
LEVEL_BLOCK_PX = (32, 64)  # along, across

# In the pixels of whichever pyramid level they are applied to.
_SPOT, _GROUND, _YARN, _BOX, _WIDE = (gaussian(sigma) for sigma in (1.25, 1.0, 0.8, 100, 1.5))
_SPECK = gaussian(1.05)  # the least blur that hides a weave
_NONE, _LIGHT = gaussian(0), gaussian(2.5)
# A yarn's fault changes a row or a column of units all in the same way, so their mean shows it better than any one.
PATCH_VIEWS = {"low-rank": (16, 16), "low-rank warp": (64, 16), "low-rank weft": (16, 64)}  # px along and across
UNIT_VIEWS = {"rccr": (_NONE, _NONE), "rccr warp": (_WIDE, _NONE), "rccr weft": (_NONE, _WIDE)}


@dataclass(frozen=True, eq=False)
class Response:
    """One channel on one area. Value (y, x) speaks for the area's cells rows[:, y] and columns[:, x]."""

    channel: str
    values: F32
    level: F32  # of ordinary cloth, for each column of values
    rows: I32
    columns: I32


@dataclass(frozen=True, eq=False)
class Area:
    """A rectangle of unbroken cloth in a tile, in the tile's own pixels. Its width is whole patches."""

    tile: Tile
    box: Box

    @property
    def lines(self) -> U8:
        return self.tile.pixels[self.box.line : self.box.end_line]

    @property
    def pixels(self) -> U8:
        return self.lines[:, self.box.x : self.box.end_x]

    @property
    def core(self) -> tuple[int, int]:
        """The lines that the tile owns, counted from the area's first."""
        first = self.tile.above - self.box.line
        return max(first, 0), min(first + self.tile.band.lines, self.box.lines)


@lru_cache(maxsize=256)
def _starts(grid: range, size: int, limit: int) -> I32:
    """The last unit is pushed back to end at `limit`."""
    return np.minimum(np.array(grid, np.int32), np.int32(limit - size))


@lru_cache(maxsize=256)
def _spans(grid: range, size: int, limit: int) -> I32:
    """The first and the end cell of each unit."""
    middle = _starts(grid, size, limit) + CELL // 2
    return np.asarray([middle // CELL, (middle + size) // CELL], np.int32).clip(0, limit // CELL)


def _grid(count: int, size: int, limit: int, first: int = 0) -> I32:
    return _spans(range(first, first + count * size, size), size, limit)


def _level(magnitudes: F32, along_px: int, across_px: int) -> F32:
    rows, columns = (
        max(LEVEL_BLOCK_PX[0] // along_px, 1),
        1 << max((LEVEL_BLOCK_PX[1] // across_px).bit_length() - 1, 0),
    )
    return local_level(pool(magnitudes, rows, columns), columns, magnitudes.shape[1])


def responses(area: Area, texture: Texture, only: str | None, seconds: dict[str, float]) -> Iterator[Response]:
    """Run the detectors, and add the time that each takes to `seconds`."""
    start = time.perf_counter()
    pyramid = grey_pyramid(area)
    detectors = {
        "contrast": lambda: [*_contrasts(area, pyramid), *_drifts(area)],
        "rccr": lambda: _rccr(area, pyramid[4], texture),
        "low-rank": lambda: _low_rank(area, texture),
    }
    for name, detect in detectors.items():
        if only in (None, name):
            yield from detect()
            seconds[name] = seconds.get(name, 0.0) + time.perf_counter() - start
            start = time.perf_counter()


def grey_pyramid(area: Area) -> list[F32]:
    """The area at a half, a quarter and so on to a 32nd of its size. Level 2 has one value a cell."""
    pyramid = [halve(area.lines, area.box.x, area.box.width)]
    while len(pyramid) < 5:
        pyramid.append(halve(pyramid[-1], 0, pyramid[-1].shape[1]))
    return pyramid


def _contrasts(area: Area, pyramid: list[F32]) -> Iterator[Response]:
    """Spots of three sizes and lines in both directions, each against the cloth round it."""
    half, cells = pyramid[0], pyramid[2]
    maps = {}
    for n, (name, blur) in enumerate((("speck", _SPECK), ("spot", _SPOT), ("stain", _SPOT))):
        ground = smooth(pyramid[n + 2], _GROUND, _GROUND)
        maps[name] = contrast(pyramid[n], blur, blur, ground, (4, 4), (4 >> n, 4 >> n))
    maps["warp"] = contrast(pool(half, 4, 1), _BOX, _YARN, smooth(cells, _BOX, _GROUND), (1, 4), (1, 4))
    maps["weft"] = contrast(pool(half, 1, 8), _YARN, _BOX, smooth(pool(cells, 1, 2), _GROUND, _BOX), (4, 1), (4, 1))
    light = cv2.resize(smooth(pyramid[4], _LIGHT, _LIGHT), pyramid[3].shape[::-1])
    maps["cloud"] = contrast(pyramid[3], _YARN, _YARN, light, (1, 1), (1, 1))
    spot_level = _level(maps["spot"][2], CELL, CELL)[None]
    for name, (bright, dark, magnitudes) in maps.items():
        along, across = {"cloud": (16, 16), "weft": (CELL, 16)}.get(name, (CELL, CELL))
        if CHANNELS[f"dark {name}"].wide:
            grey = cv2.resize(light.mean(axis=0)[None] + 1, (bright.shape[1], 1))
            bright, dark = bright / grey, dark / grey
            level = (cv2.resize(spot_level, grey.shape[::-1]) / grey)[0]
        else:
            level = _level(magnitudes, along, across)
        rows, columns = _grid(len(bright), along, area.box.lines), _grid(bright.shape[1], across, area.box.width)
        for polarity, values in (("bright", bright), ("dark", dark)):
            yield Response(f"{polarity} {name}", values, level, rows, columns)


def _drifts(area: Area) -> Iterator[Response]:
    """Changes too wide for any filter within a tile. They are not divided by a local level, which would hide them."""
    box, side = area.box, OVERVIEW_PX
    top, left = -(-box.line // side), -(-box.x // side)
    drift = area.tile.drift[:, top : box.end_line // side, left : box.end_x // side]
    if not drift.size:
        return
    rows = _grid(drift.shape[1], side, box.lines, top * side - box.line)
    columns = _grid(drift.shape[2], side, box.width, left * side - box.x)
    shade, density = map(np.ascontiguousarray, drift)
    bars = smooth(density, _NONE, _BOX)
    changes = smooth(shade, _WIDE, _WIDE), smooth(density, _WIDE, _WIDE), bars - np.sort(bars, axis=0)[len(bars) // 2]
    for name, change in zip(("shade", "density", "bar"), changes, strict=True):
        values = np.abs(change)
        yield Response(name, values, np.ones(values.shape[1], np.float32), rows, columns)


def unit_histograms(area: Area, coarse: F32, unit_px: tuple[int, int]) -> tuple[F32, I32, I32]:
    """The RCCR features (rows, 16, columns) of the units that cover the area's core, and their spans in cells.

    The grey threshold is the mean of the cloth nearby, from `coarse` at a 32nd of full size. One threshold for the
    whole image, as published, turns every drift of the light into a change of pattern.
    """
    (width, height), box = unit_px, area.box
    tops, lefts = range(*area.core, height), range(0, box.width, width)
    ys, xs = _starts(tops, height, box.lines), _starts(lefts, width, box.width)
    grey = smooth(coarse, _SPOT, _SPOT)[np.minimum((ys + height // 2) // 32, len(coarse) - 1)]
    levels = cv2.resize(grey.astype(np.uint8), (box.width, len(ys)))
    counts = rccr.pattern_counts(area.lines, box.x, levels, ys, xs, height, width)
    return rccr.histograms(counts, height, width), _spans(tops, height, box.lines), _spans(lefts, width, box.width)


def unit_views(histograms: F32) -> Iterator[F32]:
    """How each unit differs from those round it, alone and averaged as UNIT_VIEWS says."""
    rows, bins, columns = histograms.shape
    groups = pool(histograms.reshape(-1, columns), 1, NEIGHBOURING_UNITS).reshape(rows, bins, -1)
    changes = histograms - cv2.resize(cv2.blur(np.sort(groups, axis=0)[rows // 2], (3, 1)), (columns, bins))
    for along, across in UNIT_VIEWS.values():
        if along is not _NONE:
            yield smooth(changes.reshape(rows, -1), along, across).reshape(changes.shape)
        elif across is not _NONE:
            yield smooth(changes.reshape(-1, columns), along, across).reshape(changes.shape)
        else:
            yield changes


def _rccr(area: Area, coarse: F32, texture: Texture) -> Iterator[Response]:
    width, height = texture.unit_px
    if width > area.box.width or height > area.box.lines:
        return
    histograms, rows, columns = unit_histograms(area, coarse, texture.unit_px)
    for name, view, whitening in zip(UNIT_VIEWS, unit_views(histograms), texture.unit_whitening, strict=True):
        values = np.empty((len(view), view.shape[2]), np.float32)
        for whitened, row in zip(whitening @ view, values, strict=True):
            norms(whitened, row)
        yield Response(name, values, _level(values, height, width), rows, columns)


def patch_features(area: Area, orientations: int) -> F32:
    """The McDerf features (orientations, taps, rows, columns) of the patches that cover the area's core."""
    first, end = _patch_rows(area)
    maps = mcderf.orientation_maps(area.lines, area.box.x, area.box.width)
    return mcderf.features(maps[:orientations], first, end - first)


def _patch_rows(area: Area) -> tuple[int, int]:
    end = min(-(-area.core[1] // PATCH), area.box.lines // PATCH)
    return min(area.core[0] // PATCH, end - 1), end


def patch_views(features: F32) -> Iterator[F32]:
    """Features (taps, rows, columns) as they are, and averaged along the warp and the weft as PATCH_VIEWS says."""
    yield features
    inner = features[:, :, RIM_PATCHES:-RIM_PATCHES]  # an error at the border would add up like a defect
    taps, rows, columns = inner.shape
    yield inner[:, : rows // 4 * 4].reshape(taps, rows // 4, 4, columns).sum(axis=2)
    picks = pool(np.ascontiguousarray(inner[:, :, : columns // 4 * 4]).reshape(taps * rows, -1), 1, 4)
    if picks.size:
        picks = smooth(picks, _NONE, _YARN)
        picks[:, [0, -1]] *= MIRRORED
    yield picks.reshape(taps, rows, columns // 4)


def _low_rank(area: Area, texture: Texture) -> Iterator[Response]:
    (first, end), box = _patch_rows(area), area.box
    features = patch_features(area, mcderf.INDEPENDENT)
    views = patch_views(features.reshape(-1, *features.shape[2:]))
    for (name, (along, across)), view, whitening in zip(
        PATCH_VIEWS.items(), views, texture.patch_whitening, strict=True
    ):
        values = np.empty(view.shape[1:], np.float32)
        if values.size:
            norms(whitening @ view.reshape(len(view), -1), values.reshape(-1))
            rows = _grid(len(values), along, box.lines, first * PATCH)
            columns = _grid(values.shape[1], across, box.width, 0 if name == "low-rank" else RIM_PATCHES * PATCH)
            yield Response(name, values, _level(values, along, across), rows, columns)
        # The means are made after this. Rows without a halo would spoil them.
        features[:, :, : max(1 - first, 0)] = 0
        features[:, :, end - first - (end == box.lines // PATCH) :] = 0


def areas(tile: Tile) -> Iterator[Area]:
    """The rectangles of usable cloth that hold some of the tile's core."""
    usable = tile.usable
    if not usable.size:
        return
    changes = np.flatnonzero((usable[:, 1:] != usable[:, :-1]).any(axis=0)) + 1
    for left, right in zip([0, *changes.tolist()], [*changes.tolist(), usable.shape[1]], strict=True):
        steps = np.flatnonzero(np.diff(usable[:, left], prepend=0, append=0)).tolist()
        for top, bottom in zip(steps[::2], steps[1::2], strict=True):
            box = Box(left * CELL, top * CELL, (right - left) * CELL // PATCH * PATCH, (bottom - top) * CELL)
            area = Area(tile, box)
            if min(box.width, box.lines) >= 2 * PATCH and area.core[0] < area.core[1]:
                yield area
