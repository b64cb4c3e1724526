"""Reduced coordinated clusters: each unit's histograms of 3-bit patterns along rows and along columns.

No histogram is incremented. For neighbouring bits a, b, c the eight counts follow from the sums of
a, b, c, ab, bc, ac and abc, and those are byte additions that the vector unit does 32 at a time.
"""

import numpy as np

from kernels.jit import F32, I32, U8, kernel

BINS = 16
LARGEST_UNIT = 128  # px; a column's sums must fit a byte and a unit's 16 bits
SPAN = 1024  # columns worked on at once; a constant, so that the compiler knows the seven sums do not overlap


@kernel
def _add_moments(a: U8, b: U8, c: U8, sums: U8) -> None:
    for i in range(SPAN):
        first, second, third = a[i], b[i], c[i]
        sums[i] += first
        sums[SPAN + i] += second
        sums[2 * SPAN + i] += third
        sums[3 * SPAN + i] += first & second
        sums[4 * SPAN + i] += second & third
        sums[5 * SPAN + i] += first & third
        sums[6 * SPAN + i] += first & second & third


@kernel
def _binarise(pixels: U8, levels: U8, bits: U8) -> None:
    for i in range(len(pixels)):
        bits[i] = pixels[i] > levels[i]


@kernel
def _count(sums: U8, lefts: I32, origin: int, width: int, total: int, packed: np.ndarray, counts: F32) -> None:
    """Add up each unit's columns, four 16-bit sums to a word, and solve for the eight counts."""
    low, high = packed[0], packed[1]
    for i in range(SPAN):
        low[i] = sums[i] | sums[SPAN + i] << 16 | sums[2 * SPAN + i] << 32 | sums[3 * SPAN + i] << 48
    for i in range(SPAN):
        high[i] = sums[4 * SPAN + i] | sums[5 * SPAN + i] << 16 | sums[6 * SPAN + i] << 32
    for unit in range(len(lefts)):
        first, second = 0, 0
        start = np.uint64(lefts[unit] - origin)
        for x in range(start, start + np.uint64(width)):
            first += low[x]
            second += high[x]
        a, b, c, ab = first & 0xFFFF, first >> 16 & 0xFFFF, first >> 32 & 0xFFFF, first >> 48 & 0xFFFF
        bc, ac, abc = second & 0xFFFF, second >> 16 & 0xFFFF, second >> 32
        counts[0, unit] = total - a - b - c + ab + bc + ac - abc
        counts[1, unit] = a - ab - ac + abc
        counts[2, unit] = b - ab - bc + abc
        counts[3, unit] = ab - abc
        counts[4, unit] = c - ac - bc + abc
        counts[5, unit] = ac - abc
        counts[6, unit] = bc - abc
        counts[7, unit] = abc


@kernel
def histograms(pixels: U8, x: int, levels: U8, tops: I32, lefts: I32, height: int, width: int) -> F32:
    """Shares (16, tops, lefts) of the patterns a + 2b + 4c that lie wholly in each unit: along rows, then columns.

    A bit is set where pixels[:, x + i] exceeds levels[unit row, i]; `lefts` count from `x` and ascend.
    """
    counts = np.empty((BINS, len(tops), len(lefts)), np.float32)
    bits = np.zeros((3, SPAN + 64), np.uint8)
    across, along = np.empty(7 * SPAN, np.uint8), np.empty(7 * SPAN, np.uint8)
    packed = np.empty((2, SPAN), np.int64)
    for row in range(len(tops)):
        first = 0
        while first < len(lefts):
            origin, last = lefts[first], first + 1
            while last < len(lefts) and lefts[last] + width <= origin + SPAN:
                last += 1
            end = lefts[last - 1] + width
            across[:] = 0
            along[:] = 0
            for y in range(height):
                line = bits[y % 3]
                _binarise(pixels[tops[row] + y, x + origin : x + end], levels[row, origin:end], line)
                _add_moments(line, line[1:], line[2:], across)
                if y >= 2:
                    _add_moments(bits[(y - 2) % 3], bits[(y - 1) % 3], line, along)
            units = lefts[first:last]
            _count(across, units, origin, width - 2, height * (width - 2), packed, counts[:8, row, first:last])
            _count(along, units, origin, width, (height - 2) * width, packed, counts[8:, row, first:last])
            first = last
    counts /= np.float32(height * (width - 2) + (height - 2) * width)
    return counts
