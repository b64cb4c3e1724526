"""Reduced coordinated clusters: each unit's histograms of 3-bit patterns along rows and along columns.

No histogram is incremented. For neighbouring bits a, b, c the eight counts follow from the sums of
a, b, c, ab, bc, ac and abc, and those are byte additions that the vector unit does 32 at a time.
"""

import numpy as np

from weftscan.kernels.jit import F32, I32, U8, kernel, loop

BINS = 16
LARGEST_UNIT = 127  # px; twice a column's sums must fit a byte, and four times a unit's 16 bits
SPAN = 1024  # columns worked on at once
ROW = SPAN + 64  # the stride of the scratch rows; a constant, so that the compiler knows they do not overlap
SHIFT = 2  # px between the placings of a unit
BEYOND = SHIFT + 2  # px past a unit that its last pattern reaches
SET = 3  # a set bit; so that "and" with a weight of 1 or 2 gives that weight
AT_ONCE = 4  # rows added up in registers before the sums are stored


@loop
def _binarise(pixels: U8, levels: U8, bits: U8) -> None:
    for i in range(len(pixels)):
        bits[i] = SET if pixels[i] > levels[i] else 0


@loop
def _add_moments(bits: U8, weights: U8, sums: U8) -> None:
    """For AT_ONCE weighted rows: a, then ab, ac and abc with the bits to the right, then with the bits below."""
    masks = weights[0], weights[1], weights[2], weights[3]
    for i in range(SPAN):
        ones = right = skip_right = both_right = down = skip_down = both_down = 0
        for y in range(AT_ONCE):
            at = y * ROW + i
            a = bits[at] & masks[y]
            b, c, d, e = bits[at + 1], bits[at + 2], bits[at + ROW], bits[at + 2 * ROW]
            ones += a
            right, skip_right, both_right = right + (a & b), skip_right + (a & c), both_right + (a & b & c)
            down, skip_down, both_down = down + (a & d), skip_down + (a & e), both_down + (a & d & e)
        sums[i] += ones
        sums[ROW + i] += right
        sums[2 * ROW + i] += skip_right
        sums[3 * ROW + i] += both_right
        sums[4 * ROW + i] += down
        sums[5 * ROW + i] += skip_down
        sums[6 * ROW + i] += both_down


@loop
def _both(bits: U8, one: int, other: int) -> np.uint8:
    """The product of two bits, for both placings."""
    return np.uint8((bits[one] & bits[other] & 1) + (bits[SHIFT * ROW + one] & bits[SHIFT * ROW + other] & 1))


@loop
def _running_totals(sums: U8, top: U8, below: U8, words: np.ndarray) -> None:
    """Three rows of totals up to each column, four 16-bit sums to a word. Only their differences mean anything.

    A triple's later places leave out the `top` rows of bits of each placing, and take in those `below` it.
    """
    across, singles, products = words[0, 1:], words[1, 1:], words[2, 1:]
    for i in range(SPAN):
        across[i] = sums[i] | sums[ROW + i] << 16 | sums[2 * ROW + i] << 32 | sums[3 * ROW + i] << 48
    for i in range(SPAN):
        b = np.uint8(sums[i] - _both(top, i, i) + _both(below, i, i))
        c = np.uint8(b - _both(top, ROW + i, ROW + i) + _both(below, ROW + i, ROW + i))
        singles[i] = sums[i] | b << 16 | c << 32
    for i in range(SPAN):
        ab = sums[4 * ROW + i]
        bc = np.uint8(ab - _both(top, i, ROW + i) + _both(below, i, ROW + i))
        products[i] = ab | bc << 16 | sums[5 * ROW + i] << 32 | sums[6 * ROW + i] << 48
    first = second = third = 0
    for i in range(SPAN):
        first, second, third = first + across[i], second + singles[i], third + products[i]
        across[i], singles[i], products[i] = first, second, third


@loop
def _parts(words: np.ndarray, row: int, start: int, count: int) -> tuple[int, int, int, int]:
    word = 0
    for first in (start, start + SHIFT):
        word += words[row, np.uint64(first + count)] - words[row, np.uint64(first)]
    return word & 0xFFFF, word >> 16 & 0xFFFF, word >> 32 & 0xFFFF, word >> 48 & 0xFFFF


@loop
def _solve(total: int, moments: tuple[int, int, int, int, int, int, int], counts: I32, unit: int) -> None:
    a, b, c, ab, bc, ac, abc = moments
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
    """Shares (16, tops, lefts) of the patterns a + 2b + 4c that begin in each unit: along rows, then columns.

    The paper takes those that lie wholly in it. They cover less than a repeat, so their counts depend on the phase.
    Each unit is placed four times, SHIFT apart: a repeat is no whole number of pixels, so a sharp border would now
    and then miss a whole edge of the pattern.
    A bit is set where pixels[:, x + i] exceeds levels[unit row, i]; `lefts` count from `x` and ascend.
    A unit at the far border is moved in by as much as its patterns would stick out.
    """
    shares, counts = np.empty((BINS, len(tops), len(lefts)), np.float32), np.empty((BINS, len(lefts)), np.int32)
    bits = np.zeros((height + AT_ONCE + BEYOND) * ROW, np.uint8)
    sums, words = np.empty(7 * ROW, np.uint8), np.zeros((3, ROW), np.int64)
    weights = np.zeros(height + SHIFT + AT_ONCE, np.uint8)
    for y in range(height):
        weights[y] += 1
        weights[y + SHIFT] += 1
    size, last_left = 4 * height * width, levels.shape[1] - width - BEYOND
    along_rows, along_columns, share = counts[:8], counts[8:], np.float32(1 / (2 * size))
    for row in range(len(tops)):
        first, top = 0, min(tops[row], len(pixels) - height - BEYOND)
        while first < len(lefts):
            origin, last = min(lefts[first], last_left), first + 1
            while last < len(lefts) and lefts[last] + width + BEYOND <= origin + SPAN:
                last += 1
            # Whole vectors where the row is long enough: a loop's remainder takes as long as all the rest.
            end = min(origin + SPAN, levels.shape[1])
            for y in range(height + BEYOND):
                _binarise(pixels[top + y, x + origin : x + end], levels[row, origin:end], bits[y * ROW :])
            sums[:] = 0
            for y in range(0, height + SHIFT, AT_ONCE):
                _add_moments(bits[y * ROW :], weights[y:], sums)
            _running_totals(sums, bits, bits[height * ROW :], words)
            for unit in range(first, last):
                left = min(lefts[unit], last_left) - origin
                a, ab, ac, abc = _parts(words, 0, left, width)
                b, bc, _, _ = _parts(words, 0, left + 1, width)
                _solve(size, (a, b, _parts(words, 0, left + 2, width)[0], ab, bc, ac, abc), along_rows, unit)
                a, b, c, _ = _parts(words, 1, left, width)
                ab, bc, ac, abc = _parts(words, 2, left, width)
                _solve(size, (a, b, c, ab, bc, ac, abc), along_columns, unit)
            first = last
        for pattern in range(BINS):
            for unit in range(len(lefts)):
                shares[pattern, row, unit] = np.float32(counts[pattern, unit]) * share
    return shares
