"""A pattern's tones at half size: laid over a tile, divided out of it, and averaged from many tiles."""

import numpy as np

from weftscan.kernels.jit import F32, F64, U8, kernel, loop

PIECE = 16  # half-size pixels a side; the pattern is moved in such pieces, each as a whole
CELL = 4  # half-size pixels


@kernel
def lay(tones: U8, corners: F64) -> U8:
    """Pieces of `tones`, interpolated. corners: (rows, columns, 2), x and y of each piece's first pixel."""
    rows, columns = corners.shape[:2]
    out = np.empty((rows * PIECE, columns * PIECE), np.uint8)
    _lay(tones.ravel(), tones.shape[1], corners, out.ravel(), np.empty((PIECE + 1) * PIECE * 2, np.uint16))
    return out


@loop
def _lay(tones: U8, width: int, corners: F64, out: U8, work: np.ndarray) -> None:
    rows, columns, size = corners.shape[0], corners.shape[1], (PIECE + 1) * PIECE
    lefts, rights = work[:size], work[size:]
    for row in range(rows):
        for column in range(columns):
            x, y = int(corners[row, column, 0] * 16 + 0.5), int(corners[row, column, 1] * 16 + 0.5)
            right, below = np.uint16(x & 15), np.uint16(y & 15)
            left, above = np.uint16(16 - right), np.uint16(16 - below)
            # Gathered into one run first, since a row of a piece is too short for vector instructions.
            for i in range(PIECE + 1):
                at = ((y >> 4) + i) * width + (x >> 4)
                for j in range(PIECE):
                    lefts[np.uint64(i * PIECE + j)] = tones[np.uint64(at + j)]
                for j in range(PIECE):
                    rights[np.uint64(i * PIECE + j)] = tones[np.uint64(at + j + 1)]
            for k in range(size):
                lefts[k] = np.uint16(lefts[k] * left + rights[k] * right)
            for k in range(PIECE * PIECE):
                rights[k] = np.uint16(lefts[k] * above + lefts[k + PIECE] * below + 128) >> 8
            for i in range(PIECE):
                at = ((row * PIECE + i) * columns + column) * PIECE
                for j in range(PIECE):
                    out[np.uint64(at + j)] = rights[np.uint64(i * PIECE + j)]


@loop
def _exp(x: np.float32) -> np.float32:
    """Within 0.2% from -3 to 3. The library's would not vectorise."""
    y = x * np.float32(1 / 8)
    y = np.float32(1) + y * (np.float32(1) + y * (np.float32(1 / 2) + y * (np.float32(1 / 6) + y * np.float32(1 / 24))))
    y *= y
    y *= y
    return np.float32(y * y)


@loop
def _factors(upper: U8, lower: U8, least: U8, most: U8, level: F32, first: float, step: float, out: F32) -> None:
    start, slope = np.float32(first), np.float32(step)
    for i in range(len(out)):
        grey = np.float32(np.uint16(upper[2 * i] + upper[2 * i + 1] + lower[2 * i] + lower[2 * i + 1] + 1))
        even = np.float32(4) * level[i] / grey
        low, high = _exp(start - slope * np.float32(most[i])), _exp(start - slope * np.float32(least[i]))
        out[i] = min(max(even, low), high)


@loop
def _scale(pixels: U8, factors: F32, out: U8) -> None:
    for i in range(len(factors)):
        out[2 * i] = np.int32(min(np.float32(pixels[2 * i]) * factors[i] + np.float32(0.5), np.float32(255)))
        out[2 * i + 1] = np.int32(min(np.float32(pixels[2 * i + 1]) * factors[i] + np.float32(0.5), np.float32(255)))


@kernel
def divide(pixels: U8, least: U8, most: U8, levels: F32, first: float, step: float) -> U8:
    """Each 2 x 2 pixels times exp(first - step * tone), for that tone from `least` to `most` which brings them
    nearest to their level.

    least, most: at half size. levels: a row for each row of cells, at half size across. Odd pixels stay as they are.
    """
    out, factors = np.empty_like(pixels), np.empty(pixels.shape[1] // 2, np.float32)
    out[-1], out[:, -1] = pixels[-1], pixels[:, -1]
    for y in range(len(pixels) // 2):
        upper, lower = pixels[2 * y], pixels[2 * y + 1]
        _factors(upper, lower, least[y], most[y], levels[min(y // CELL, len(levels) - 1)], first, step, factors)
        _scale(upper, factors, out[2 * y])
        _scale(lower, factors, out[2 * y + 1])
    return out


@kernel
def add_up(half: U8, weights: F32, places: F64, steps: F64, sums: F32) -> None:
    """Add each half-size pixel to the nearest bin of a repeat that wraps round both ways.

    weights: for each cell. places: (rows, columns, 2), x and y among the bins of each piece's first pixel.
    steps: by how many bins a pixel across moves that, and a pixel along. sums: (lines, width, 2), of greys and weights.
    """
    lines, width = sums.shape[:2]
    for row in range(weights.shape[0]):
        for column in range(weights.shape[1]):
            weight = weights[row, column]
            if weight <= 0:
                continue
            place = places[row * CELL // PIECE, column * CELL // PIECE]
            for y in range(row * CELL, (row + 1) * CELL):
                for x in range(column * CELL, (column + 1) * CELL):
                    j = int(np.floor(place[0] + x % PIECE * steps[0, 0] + y % PIECE * steps[1, 0]))
                    i = int(np.floor(place[1] + x % PIECE * steps[0, 1] + y % PIECE * steps[1, 1]))
                    i = 0 if lines == 1 else i if 0 <= i < lines else i % lines
                    j = 0 if width == 1 else j if 0 <= j < width else j % width
                    sums[i, j, 0] += half[y, x] * weight
                    sums[i, j, 1] += weight
