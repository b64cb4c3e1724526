"""Reduced coordinated clusters: each unit's histograms of 3-bit patterns along rows and along columns.

No histogram is incremented. For neighbouring bits a, b, c the eight counts follow from the sums of
a, b, c, ab, bc, ac and abc, and those are byte additions that the vector unit does 32 at a time.
"""

import numpy as np

from kernels.jit import F32, I32, U8, kernel, loop

BINS = 16
LARGEST_UNIT = 128  # px; a column's sums must fit a byte and a unit's 16 bits
SPAN = 1024  # columns worked on at once
ROW = SPAN + 64  # the stride of the scratch rows; a constant, so that the compiler knows they do not overlap
AT_ONCE = 4  # rows added up in registers before the sums are stored


@loop
def _binarise(pixels: U8, levels: U8, bits: U8) -> None:
    for i in range(len(pixels)):
        bits[i] = pixels[i] > levels[i]


@loop
def _add_moments(bits: U8, sums: U8) -> None:
    """For AT_ONCE rows: a, then ab, ac and abc with the bits to the right, then with the bits below."""
    for i in range(SPAN):
        ones = right = skip_right = both_right = down = skip_down = both_down = 0
        for y in range(AT_ONCE):
            at = y * ROW + i
            a, b, c, d, e = bits[at], bits[at + 1], bits[at + 2], bits[at + ROW], bits[at + 2 * ROW]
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
def _running_totals(sums: U8, top: U8, bottom: U8, words: np.ndarray) -> None:
    """Three rows of totals up to each column, four 16-bit sums to a word. Only their differences mean anything.

    `top` and `bottom` are the unit's first and last two rows of bits, which some places in a triple never reach.
    """
    across, singles, products = words[0, 1:], words[1, 1:], words[2, 1:]
    for i in range(SPAN):
        across[i] = sums[i] | sums[ROW + i] << 16 | sums[2 * ROW + i] << 32 | sums[3 * ROW + i] << 48
    for i in range(SPAN):
        a, b = np.uint8(sums[i] - bottom[i] - bottom[ROW + i]), np.uint8(sums[i] - top[i] - bottom[ROW + i])
        singles[i] = a | b << 16 | np.uint8(sums[i] - top[i] - top[ROW + i]) << 32
    for i in range(SPAN):
        down = sums[4 * ROW + i]
        ab, bc = np.uint8(down - (bottom[i] & bottom[ROW + i])), np.uint8(down - (top[i] & top[ROW + i]))
        products[i] = ab | bc << 16 | sums[5 * ROW + i] << 32 | sums[6 * ROW + i] << 48
    first = second = third = 0
    for i in range(SPAN):
        first, second, third = first + across[i], second + singles[i], third + products[i]
        across[i], singles[i], products[i] = first, second, third


@loop
def _parts(words: np.ndarray, row: int, start: int, count: int) -> tuple[int, int, int, int]:
    word = words[row, np.uint64(start + count)] - words[row, np.uint64(start)]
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
    """Shares (16, tops, lefts) of the patterns a + 2b + 4c that lie wholly in each unit: along rows, then columns.

    A bit is set where pixels[:, x + i] exceeds levels[unit row, i]; `lefts` count from `x` and ascend.
    """
    shares, counts = np.empty((BINS, len(tops), len(lefts)), np.float32), np.empty((BINS, len(lefts)), np.int32)
    bits = np.zeros((height + AT_ONCE + 1) * ROW, np.uint8)  # the rows below the unit stay 0, and so add nothing
    sums, words = np.empty(7 * ROW, np.uint8), np.zeros((3, ROW), np.int64)
    in_rows, in_columns = height * (width - 2), (height - 2) * width
    along_rows, along_columns, share = counts[:8], counts[8:], np.float32(1 / (in_rows + in_columns))
    for row in range(len(tops)):
        first = 0
        while first < len(lefts):
            origin, last = lefts[first], first + 1
            while last < len(lefts) and lefts[last] + width <= origin + SPAN:
                last += 1
            # Whole vectors where the row is long enough: a loop's remainder takes as long as all the rest.
            end = min(origin + SPAN, levels.shape[1])
            for y in range(height):
                _binarise(pixels[tops[row] + y, x + origin : x + end], levels[row, origin:end], bits[y * ROW :])
            sums[:] = 0
            for y in range(0, height, AT_ONCE):
                _add_moments(bits[y * ROW :], sums)
            _running_totals(sums, bits, bits[(height - 2) * ROW :], words)
            for unit in range(first, last):
                left = lefts[unit] - origin
                a, ab, ac, abc = _parts(words, 0, left, width - 2)
                b, bc, _, _ = _parts(words, 0, left + 1, width - 2)
                _solve(in_rows, (a, b, _parts(words, 0, left + 2, width - 2)[0], ab, bc, ac, abc), along_rows, unit)
                a, b, c, _ = _parts(words, 1, left, width)
                ab, bc, ac, abc = _parts(words, 2, left, width)
                _solve(in_columns, (a, b, c, ab, bc, ac, abc), along_columns, unit)
            first = last
        for pattern in range(BINS):
            for unit in range(len(lefts)):
                shares[pattern, row, unit] = np.float32(counts[pattern, unit]) * share
    return shares
