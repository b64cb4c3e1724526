"""Separable filters. Borders are mirrored.

They take float maps, or grey in 16-bit fixed point, which is half the memory and twice the lanes.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload

from weftscan.kernels.jit import F32, FAST_MATH, I16, U8, U16, kernel, loop

REACH = 3  # of a smoothing kernel: seven taps
GREY_ONE = 128  # one grey level in fixed point; the sum of two values still fits
WEIGHT_ONE = 1 << 16
LOUDEST = 64 * GREY_ONE - 1  # a greater difference counts as this toward a cell's mean, so that four of them fit


def gaussian(sigma: float) -> F32:
    """The centre tap and one wing of a Gaussian, cut off at REACH. A very wide one is a box."""
    wing = np.exp(-0.5 * (np.arange(REACH + 1) / max(sigma, 1e-3)) ** 2)
    return np.asarray(wing / (2 * wing.sum() - 1), np.float32)


def fixed_gaussian(sigma: float) -> U16:
    """The same for fixed point. The taps add up exactly, or bright cloth would differ from its own blur."""
    taps = np.rint(gaussian(sigma) * WEIGHT_ONE)
    taps[0] = WEIGHT_ONE - 1 - 2 * taps[1:].sum()
    return taps.astype(np.uint16)


SHARP = gaussian(0)


def _weigh(value: Any, weight: Any) -> Any:
    """value * weight, for floats or in fixed point. Only kernels can call it."""


@overload(_weigh, jit_options={"fastmath": FAST_MATH, "forceinline": True})
def _weigh_for(value, weight):  # type: ignore[no-untyped-def]
    if isinstance(value, types.Float):
        return lambda value, weight: value * weight
    return lambda value, weight: np.uint16(np.uint32(np.uint32(value) * np.uint32(weight)) >> 16)


@loop
def _mirror(index: int, size: int) -> int:
    if 0 <= index < size:
        return index
    index %= 2 * size
    return index if index < size else 2 * size - 1 - index


@loop
def _pad[Map: (F32, U16)](row: Map, reach: int) -> None:
    size = len(row) - 2 * reach
    for i in range(reach):
        row[reach - 1 - i] = row[reach + _mirror(i, size)]
        row[reach + size + i] = row[reach + _mirror(size + i, size)]


@loop
def _binomial(a: np.uint16, b: np.uint16, c: np.uint16, d: np.uint16, one: np.uint16) -> np.uint16:
    # Operators would widen to 64 bits; NumPy's functions keep to 16.
    outer, inner = np.multiply(np.add(a, d), one), np.multiply(np.add(b, c), one)
    rounding = one == 1  # for the two floors; bytes lose nothing
    return np.uint16((outer >> 3) + _weigh(inner, 3 * WEIGHT_ONE // 8) + rounding)


@loop
def _halve(image: U8 | U16, x: int, row: U16, out: U16) -> None:
    one, inner = np.uint16(GREY_ONE if image.itemsize == 1 else 1), row[1:-1]
    for y in range(len(out)):
        a, b = image[max(2 * y - 1, 0), x:], image[2 * y, x:]
        c, d = image[2 * y + 1, x:], image[min(2 * y + 2, len(image) - 1), x:]
        for i in range(len(inner)):
            inner[i] = _binomial(np.uint16(a[i]), np.uint16(b[i]), np.uint16(c[i]), np.uint16(d[i]), one)
        _pad(row, 1)
        target = out[y]
        for i in range(len(target)):
            target[i] = _binomial(row[2 * i], row[2 * i + 1], row[2 * i + 2], row[2 * i + 3], np.uint16(1))


@kernel
def halve(image: U8 | U16, x: int, width: int) -> U16:
    """Columns x to x + width at half size and in fixed point, through the binomial filter 1 3 3 1."""
    out = np.empty((len(image) // 2, width // 2), np.uint16)
    _halve(image, x, np.empty(width + 2, np.uint16), out)
    return out


@loop
def _taps[Map: (F32, U16)](a: Map, b: Map, c: Map, d: Map, e: Map, f: Map, g: Map, weights: Map, out: Map) -> None:
    w0, w1, w2, w3 = weights[0], weights[1], weights[2], weights[3]
    nothing = np.subtract(w0, weights[len(weights) - REACH - 1])
    for i in range(len(out)):
        if weights.itemsize == 2:  # the compiler uses the 16-bit multiplication only for a factor that may change
            w0, w1, w2, w3 = np.add(w0, nothing), np.add(w1, nothing), np.add(w2, nothing), np.add(w3, nothing)
        near = np.add(_weigh(d[i], w0), _weigh(np.add(c[i], e[i]), w1))
        out[i] = np.add(near, np.add(_weigh(np.add(b[i], f[i]), w2), _weigh(np.add(a[i], g[i]), w3)))


@loop
def _smooth_row[Map: (F32, U16)](image: Map, y: int, along: Map, across: Map, row: Map, out: Map) -> None:
    n = len(image)
    a, b, c = image[_mirror(y - 3, n)], image[_mirror(y - 2, n)], image[_mirror(y - 1, n)]
    e, f, g = image[_mirror(y + 1, n)], image[_mirror(y + 2, n)], image[_mirror(y + 3, n)]
    _taps(a, b, c, image[y], e, f, g, along, row[REACH:-REACH])
    _pad(row, REACH)
    _taps(row, row[1:], row[2:], row[3:], row[4:], row[5:], row[6:], across, out)


@loop
def _smooth_stack[Map: (F32, U16)](images: Map, along: Map, across: Map, row: Map, out: Map) -> None:
    for index in range(len(images)):
        for y in range(images.shape[1]):
            _smooth_row(images[index], y, along, across, row, out[index, y])


@kernel
def smooth_stack[Map: (F32, U16)](images: Map, along: Map, across: Map) -> Map:
    """Convolve each image with two Gaussians of its own type: along the web (down the rows) and across it."""
    out = np.empty_like(images)
    row: Any = np.empty(images.shape[2] + 2 * REACH, images.dtype)
    _smooth_stack(images, along, across, row, out)
    return out


def smooth[Map: (F32, U16)](image: Map, along: Map, across: Map) -> Map:
    smoothed: Map = smooth_stack(image[None], along, across)[0]
    return smoothed


def _mean(a: Any, b: Any) -> Any:
    """(a + b) / 2, for floats or in fixed point. Only kernels can call it."""


@overload(_mean, jit_options={"fastmath": FAST_MATH, "forceinline": True})
def _mean_for(a, b):  # type: ignore[no-untyped-def]
    if isinstance(a, types.Float):
        return lambda a, b: (a + b) * np.float32(0.5)
    return lambda a, b: np.uint16(np.uint16(np.add(a, b)) >> 1)


@loop
def _pairs(row: np.ndarray, add: bool, out: np.ndarray) -> None:
    for i in range(len(out)):
        a, b = row[2 * i], row[2 * i + 1]
        out[i] = _mean(a, b) if add else (a if a > b else b)


@loop
def _pool[Map: (F32, U16)](image: Map, rows: int, columns: int, total: F32, scratch: Map, out: Map) -> None:
    height, width = image.shape
    whole = width // columns
    for y in range(len(out)):
        count, source, target = min(rows, height - y * rows), image[y * rows], out[y]
        if count > 1:
            total[:] = 0
            for line in range(y * rows, y * rows + count):
                row = image[line]
                for i in range(width):
                    total[i] += np.float32(row[i])
            source, share = scratch[1], np.float32(1 / count)
            for i in range(width):
                source[i] = total[i] * share
        if whole < len(target):
            rest = 0.0
            for i in range(whole * columns, width):
                rest += source[i]
            target[whole] = rest / (width - whole * columns)
        size, turn = columns, 0
        while size > 1:
            size //= 2
            _pairs(source, True, scratch[turn, : whole * size])
            source, turn = scratch[turn], 1 - turn
        for i in range(whole):
            target[i] = source[i]


@kernel
def pool[Map: (F32, U16)](image: Map, rows: int, columns: int) -> Map:
    """Means of blocks of rows x columns (a power of two); the last block of each may be smaller."""
    height, width = image.shape
    out: Map = np.empty((-(-height // rows), -(-width // columns)), image.dtype)
    _pool(image, rows, columns, np.empty(width, np.float32), np.empty((2, width), image.dtype), out)
    return out


def pool_stack(images: F32, columns: int) -> F32:
    """`pool` across the web only, for each image."""
    return pool(images.reshape(-1, images.shape[2]), 1, columns).reshape(*images.shape[:2], -1)


@loop
def _widen(coarse: U16, row: U16, out: U16) -> None:
    """Each row stretched by 4, linearly."""
    inner, eighth = row[1:], WEIGHT_ONE // 8
    for y in range(len(coarse)):
        source, target = coarse[y], out[y]
        for i in range(len(source)):
            inner[i] = source[i]
        row[0] = source[0]
        inner[len(source) :] = source[-1]
        for i in range(len(target) // 4):
            middle = np.add(row[i + 1], np.uint16(1))  # makes up for two floors
            most, nearly_all = _weigh(middle, 5 * eighth), _weigh(middle, 7 * eighth)
            target[4 * i] = np.add(most, _weigh(row[i], 3 * eighth))
            target[4 * i + 1] = np.add(nearly_all, _weigh(row[i], eighth))
            target[4 * i + 2] = np.add(nearly_all, _weigh(row[i + 2], eighth))
            target[4 * i + 3] = np.add(most, _weigh(row[i + 2], 3 * eighth))


@loop
def _track(row: U16, ground: U16, y: int, enlarge: int, first: bool, high: I16, low: I16, size: I16) -> None:
    place = min(max((y + 0.5) / enlarge - 0.5, 0.0), len(ground) - 1.0)
    upper, lower, eighths = ground[int(place)], ground[min(int(place) + 1, len(ground) - 1)], np.int16(place % 1 * 8)
    for i in range(len(row)):
        slope = np.int16(np.add(np.int16(np.subtract(lower[i], upper[i])), np.int16(4)) >> 3)
        value = np.subtract(np.int16(np.subtract(row[i], upper[i])), np.multiply(slope, eighths))
        opposite = np.negative(value)
        magnitude = min(max(value, opposite), np.int16(LOUDEST))
        high[i] = value if first else max(value, high[i])
        low[i] = opposite if first else max(opposite, low[i])
        size[i] = magnitude if first else np.add(size[i], magnitude)


@loop
def _contrast(
    fine: U16, blurs: tuple[U16, U16], ground: U16, enlarge: int, cell: tuple[int, int], gains: F32, rows: U16, out: F32
) -> None:
    (along, across), width = blurs, fine.shape[1]
    padded, row, parts = rows[0, : width + 2 * REACH], rows[1, :width], rows[2:].view(np.int16)
    for y in range(out.shape[1]):
        for line in range(y * cell[0], (y + 1) * cell[0]):
            _smooth_row(fine, line, along, across, padded, row)
            _track(row, ground, line, enlarge, line == y * cell[0], parts[0], parts[1], parts[2])
        for part in range(3):
            source, size, turn = parts[part], cell[1], 3
            while size > 1:
                size //= 2
                _pairs(source, part == 2, parts[turn, : out.shape[2] * size])
                source, turn = parts[turn], turn + 1
            target, share = out[part, y], np.float32(1 / cell[0] if part == 2 else 1)
            for i in range(len(target)):
                target[i] = np.float32(source[i]) * share * gains[i]


@kernel
def contrast(
    fine: U16, blurs: tuple[U16, U16], ground: U16, enlarge: tuple[int, int], cell: tuple[int, int], gains: F32
) -> F32:
    """Smoothed `fine` less `ground` enlarged (rows, columns; 1 or 4), summed up for cells of 1, 2 or 4 a side.

    `blurs` are those along and across. Returns (3, cell rows, cell columns), each column times its gain: the greatest
    excess, the greatest shortfall, and the mean magnitude.
    """
    height, width = fine.shape
    if enlarge[1] > 1:
        coarse, size = ground, max(ground.shape[1], -(-width // 4))
        ground = np.empty((len(coarse), 4 * size), np.uint16)
        _widen(coarse, np.empty(size + 2, np.uint16), ground)
    out = np.empty((3, height // cell[0], width // cell[1]), np.float32)
    _contrast(fine, blurs, ground, enlarge[0], cell, gains, np.empty((7, width // 32 * 32 + 64), np.uint16), out)
    return out
