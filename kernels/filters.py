"""Separable filters on float maps. Borders are mirrored."""

import numpy as np

from kernels.jit import F32, U8, kernel

REACH = 3  # of a smoothing kernel: seven taps


def gaussian(sigma: float) -> F32:
    """The centre tap and one wing of a Gaussian, cut off at REACH. A very wide one is a box."""
    wing = np.exp(-0.5 * (np.arange(REACH + 1) / max(sigma, 1e-3)) ** 2)
    return np.asarray(wing / (2 * wing.sum() - 1), np.float32)


SHARP, BOX = gaussian(0), gaussian(100)


@kernel
def _mirror(index: int, size: int) -> int:
    index %= 2 * size
    return index if index < size else 2 * size - 1 - index


@kernel
def _pad(row: F32, reach: int) -> None:
    size = len(row) - 2 * reach
    for i in range(reach):
        row[reach - 1 - i] = row[reach + _mirror(i, size)]
        row[reach + size + i] = row[reach + _mirror(size + i, size)]


@kernel
def _blend(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray, out: F32) -> None:
    for i in range(len(out)):
        out[i] = np.float32(a[i]) + np.float32(d[i]) + np.float32(3) * (np.float32(b[i]) + np.float32(c[i]))


@kernel
def _thin(row: F32, out: F32) -> None:
    for i in range(len(out)):
        inner = row[2 * i + 1] + row[2 * i + 2]
        out[i] = (row[2 * i] + row[2 * i + 3] + np.float32(3) * inner) * np.float32(1 / 64)


@kernel
def halve(image: U8 | F32, x: int, width: int) -> F32:
    """Columns x to x + width at half size, through the binomial filter 1 3 3 1."""
    rows = len(image)
    out, row = np.empty((rows // 2, width // 2), np.float32), np.empty(width + 2, np.float32)
    for y in range(rows // 2):
        above, below = max(2 * y - 1, 0), min(2 * y + 2, rows - 1)
        _blend(image[above, x:], image[2 * y, x:], image[2 * y + 1, x:], image[below, x:], row[1:-1])
        _pad(row, 1)
        _thin(row, out[y])
    return out


@kernel
def _taps(a: F32, b: F32, c: F32, d: F32, e: F32, f: F32, g: F32, weights: F32, out: F32) -> None:
    w0, w1, w2, w3 = weights[0], weights[1], weights[2], weights[3]
    for i in range(len(out)):
        out[i] = w0 * d[i] + w1 * (c[i] + e[i]) + w2 * (b[i] + f[i]) + w3 * (a[i] + g[i])


@kernel
def _smooth_row(image: F32, y: int, along: F32, across: F32, row: F32, out: F32) -> None:
    n = len(image)
    a, b, c = image[_mirror(y - 3, n)], image[_mirror(y - 2, n)], image[_mirror(y - 1, n)]
    e, f, g = image[_mirror(y + 1, n)], image[_mirror(y + 2, n)], image[_mirror(y + 3, n)]
    _taps(a, b, c, image[y], e, f, g, along, row[REACH:-REACH])
    _pad(row, REACH)
    _taps(row, row[1:], row[2:], row[3:], row[4:], row[5:], row[6:], across, out)


@kernel
def smooth_stack(images: F32, along: F32, across: F32) -> F32:
    """Convolve each image with two kernels from `gaussian`: along the web (down the rows) and across it."""
    out, row = np.empty_like(images), np.empty(images.shape[2] + 2 * REACH, np.float32)
    for index in range(len(images)):
        for y in range(images.shape[1]):
            _smooth_row(images[index], y, along, across, row, out[index, y])
    return out


def smooth(image: F32, along: F32, across: F32) -> F32:
    return np.asarray(smooth_stack(image[None], along, across)[0])


@kernel
def _add(row: F32, total: F32) -> None:
    for i in range(len(total)):
        total[i] += row[i]


@kernel
def pool(image: F32, rows: int, columns: int) -> F32:
    """Means of blocks of rows x columns (a power of two); the last block of each may be smaller."""
    height, width = image.shape
    out = np.empty((-(-height // rows), -(-width // columns)), np.float32)
    total, halves = np.empty(width, np.float32), np.empty((2, width // 2), np.float32)
    for y in range(len(out)):
        count = min(rows, height - y * rows)
        source, share, size = image[y * rows], np.float32(1), columns
        if count > 1:
            total[:] = 0
            for row in range(y * rows, y * rows + count):
                _add(image[row], total)
            source, share = total, np.float32(1 / count)
        target, whole = out[y], width // columns
        if whole < len(target):
            target[whole] = share * source[whole * columns :].sum() / (width - whole * columns)
        turn = 0
        while size > 1:
            size //= 2
            _pairs(source, True, halves[turn, : whole * size])
            source, turn = halves[turn], 1 - turn
        for x in range(whole):
            target[x] = share * source[x]
    return out


def pool_stack(images: F32, columns: int) -> F32:
    """`pool` across the web only, for each image."""
    return pool(images.reshape(-1, images.shape[2]), 1, columns).reshape(*images.shape[:2], -1)


@kernel
def _between(index: int, factor: int, size: int) -> tuple[int, int, np.float32]:
    place = min(max((index + 0.5) / factor - 0.5, 0.0), size - 1.0)
    low = int(place)
    return low, min(low + 1, size - 1), np.float32(place - low)


@kernel
def _widen(coarse: F32, factor: int, width: int) -> F32:
    """Each row stretched by 1 or 4, linearly."""
    if factor == 1:
        return coarse
    rows, size = coarse.shape[0], max(coarse.shape[1], -(-width // 4))
    out, row = np.empty((rows, 4 * size), np.float32), np.empty(size + 2, np.float32)
    for y in range(rows):
        source, target, inner = coarse[y], out[y], row[1:]
        for i in range(len(source)):
            inner[i] = source[i]
        row[0] = source[0]
        inner[len(source) :] = source[-1]
        for i in range(size):
            left, right = row[i] - row[i + 1], row[i + 2] - row[i + 1]
            target[4 * i] = row[i + 1] + np.float32(0.375) * left
            target[4 * i + 1] = row[i + 1] + np.float32(0.125) * left
            target[4 * i + 2] = row[i + 1] + np.float32(0.125) * right
            target[4 * i + 3] = row[i + 1] + np.float32(0.375) * right
    return out


@kernel
def _track(row: F32, a: F32, b: F32, share: np.float32, first: bool, high: F32, low: F32, size: F32) -> None:
    for i in range(len(row)):
        value = row[i] - (a[i] + share * (b[i] - a[i]))
        high[i] = value if first or value > high[i] else high[i]
        low[i] = -value if first or -value > low[i] else low[i]
        size[i] = abs(value) if first else size[i] + abs(value)


@kernel
def _pairs(row: F32, add: bool, out: F32) -> None:
    for i in range(len(out)):
        a, b = row[2 * i], row[2 * i + 1]
        out[i] = (a + b) * np.float32(0.5) if add else (a if a > b else b)


@kernel
def contrast(fine: F32, along: F32, across: F32, ground: F32, enlarge: tuple[int, int], cell: tuple[int, int]) -> F32:
    """Smoothed `fine` less `ground` enlarged (rows, columns; 1 or 4 across), summed up for cells of 1, 2 or 4 a side.

    Returns (3, cell rows, cell columns): the greatest excess, the greatest shortfall, and the mean magnitude.
    """
    height, width = fine.shape
    wide = _widen(ground, enlarge[1], width)
    out = np.empty((3, height // cell[0], width // cell[1]), np.float32)
    padded, row = np.empty(width + 2 * REACH, np.float32), np.empty(width, np.float32)
    scratch = np.empty((3, width), np.float32)
    for y in range(out.shape[1]):
        if cell[1] == 1:
            high, low, size = out[0, y], out[1, y], out[2, y]
        else:
            high, low, size = scratch[0], scratch[1], scratch[2]
        for step in range(cell[0]):
            _smooth_row(fine, y * cell[0] + step, along, across, padded, row)
            upper, lower, share = _between(y * cell[0] + step, enlarge[0], len(wide))
            _track(row, wide[upper], wide[lower], share, step == 0, high, low, size)
        for part in range(3):
            if cell[1] == 2:
                _pairs(scratch[part], part == 2, out[part, y])
            elif cell[1] == 4:
                _pairs(scratch[part], part == 2, row[: width // 2])
                _pairs(row, part == 2, out[part, y])
        size = out[2, y]
        size *= np.float32(1 / cell[0])
    return out
