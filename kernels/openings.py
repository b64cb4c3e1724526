"""Finding the background in a tile's pixels."""

import numpy as np

from weftscan.kernels.jit import U8, kernel, loop

SEED_PX = 5  # the side of a seed; lint and the bright points of a weave are thinner
STEP = 4  # lines between the rows that are tried


@loop
def _try_row(a: U8, b: U8, c: U8, lowest: U8, highest: U8, within: U8, seeds: U8) -> int:
    for x in range(len(within)):
        within[x] = (min(a[x], b[x], c[x]) >= lowest[x]) & (max(a[x], b[x], c[x]) <= highest[x])
    found, second, third = np.uint8(0), within[2:], within[4:]
    for x in range(len(third)):
        seeds[x] = within[x] & second[x] & third[x]
        found |= seeds[x]
    return int(found)


@kernel
def seed_columns(pixels: U8, first: int, lowest: U8, highest: U8) -> U8:
    """1 for each column at which a seed begins: a square whose sampled pixels all lie from `lowest` to `highest`.

    The limits and the result have a value for each column from `first` on.
    """
    count = len(lowest)
    columns, within, seeds = np.zeros(count, np.uint8), np.empty(count, np.uint8), np.zeros(count, np.uint8)
    for y in range(0, len(pixels) - SEED_PX + 1, STEP):
        if _try_row(pixels[y, first:], pixels[y + 2, first:], pixels[y + 4, first:], lowest, highest, within, seeds):
            for x in range(count):
                columns[x] |= seeds[x]
    return columns


@kernel
def ramp(first: float, last: float, count: int) -> U8:
    """Greys that run evenly from `first` to `last`, rounded down."""
    greys, start, step = np.empty(count, np.uint8), np.float32(first), np.float32((last - first) / max(count - 1, 1))
    for x in range(count):
        greys[x] = np.int32(start + step * np.float32(np.int32(x)))
    return greys
