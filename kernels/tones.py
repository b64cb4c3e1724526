"""A pattern's tones at half size: laid over a tile, divided out of it, and averaged from many tiles."""

import numpy as np

from weftscan.kernels.jit import F32, F64, U8, kernel, loop

PIECE = 16  # half-size pixels a side; the pattern is moved in such pieces, each as a whole
CELL = 4  # half-size pixels
WORD, EVERY_BYTE = 8, 0x0101_0101_0101_0101  # pixels that are moved at once; two words are a piece's row


def lay(tones: U8, corners: F64) -> U8:
    """Pieces of `tones`, interpolated. corners: (rows, columns, 2), x and y of each piece's first pixel."""
    words = np.ndarray((tones.size - WORD + 1,), np.uint64, tones, strides=(1,))  # the word that begins at each pixel
    return _lay(words, tones.shape[1], corners)


@kernel
def _lay(words: np.ndarray, width: int, corners: F64) -> U8:
    """A row of pieces is gathered into long runs first, since a row of one is too short for vector instructions."""
    rows, columns = corners.shape[:2]
    out, starts = np.empty((rows * PIECE, columns * PIECE), np.uint8), np.empty(columns, np.uint64)
    gathered, shares = np.empty((2, columns * PIECE // WORD), np.uint64), np.empty((2, columns * PIECE), np.uint8)
    mixed, pixels, share_words = (
        np.empty((2, columns * PIECE), np.uint16),
        gathered.view(np.uint8),
        shares.view(np.uint64),
    )
    for row in range(rows):
        for column in range(columns):
            x, y = int(corners[row, column, 0] * 16 + 0.5), int(corners[row, column, 1] * 16 + 0.5)
            starts[column] = (y >> 4) * width + (x >> 4)
            share_words[0, 2 * column] = share_words[0, 2 * column + 1] = (x & 15) * EVERY_BYTE
            share_words[1, 2 * column] = share_words[1, 2 * column + 1] = (y & 15) * EVERY_BYTE
        for line in range(PIECE + 1):
            for side in range(2):
                _gather(words, starts, np.uint64(line * width + side), gathered[side])
            _mix(pixels[0], pixels[1], shares[0], 0, mixed[line % 2])
            if line:
                _mix(mixed[1 - line % 2], mixed[line % 2], shares[1], 8, out[row * PIECE + line - 1])
    return out


@loop
def _gather(words: np.ndarray, starts: np.ndarray, offset: np.uint64, out: np.ndarray) -> None:
    for i in range(len(starts)):
        out[2 * i], out[2 * i + 1] = words[starts[i] + offset], words[starts[i] + offset + np.uint64(WORD)]


@loop
def _mix(one: np.ndarray, other: np.ndarray, sixteenths: U8, shift: int, out: np.ndarray) -> None:
    for i in range(len(out)):
        share = np.uint16(sixteenths[i])
        total = np.uint16(one[i] * np.uint16(16 - share) + other[i] * share + 16 * shift)
        out[i] = total >> shift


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
