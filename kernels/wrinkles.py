"""Takes a wrinkle's share off the maps of fine marks. All arrays of cells are (rows, columns), and change in place."""

import numpy as np

from weftscan.kernels.jit import F32, kernel, loop

FLANK = 3  # cells; a wrinkle's other side lies this far off, or one less
NOISE = np.float32(4)  # levels, which the weave itself reaches
SPOT_CELLS = 4  # a spot ends within this many cells along the warp
STRONGEST = np.float32(0.07)  # as a spot's response; what is stronger is a thick line


@loop
def _lower(values: F32, opposite: F32, level: F32) -> None:
    a, b, c, d = opposite, opposite[1:], opposite[2 * FLANK - 1 :], opposite[2 * FLANK :]
    for x in range(len(values)):
        values[x] -= max(max(max(a[x], b[x]), max(c[x], d[x])) - NOISE * level[x], np.float32(0))


@kernel
def lower_flanked(dark: F32, bright: F32, level: F32) -> None:
    """Take off what has its opposite a little to one side: a wrinkle is light beside dark, and a yarn is not."""
    before = np.zeros((2, len(level) + 2 * FLANK), np.float32)
    was_dark, was_bright = before[0, FLANK:], before[1, FLANK:]
    for y in range(len(dark)):
        darks, brights = dark[y], bright[y]
        for x in range(len(level)):
            was_dark[x], was_bright[x] = darks[x], brights[x]
        _lower(darks, before[1], level)
        _lower(brights, before[0], level)


@kernel
def lower_lasting(values: F32, level: F32) -> None:
    """Take off what goes on along the warp both ways, beyond the weave's own noise. The warp channels judge that."""
    before = values.copy()
    for y in range(SPOT_CELLS, len(values) - SPOT_CELLS):
        row, above, below = values[y], before[y - SPOT_CELLS], before[y + SPOT_CELLS]
        for x in range(len(row)):
            row[x] -= min(max(min(above[x], below[x]) - level[x], np.float32(0)), STRONGEST)
