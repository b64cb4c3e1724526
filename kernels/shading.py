"""Flat-field correction, and the coarse statistics that acquisition decides on."""

import numpy as np

from weftscan.kernels.jit import F32, U8, U16, kernel, loop

CELL = 8  # px; edges, masks and scores share this grid
GAIN_ONE = 1 << 12  # gains are fixed point, so at most 16
DARK_ONE = 1 << 4  # and so are dark levels


@kernel
def shade(raw: U8, first: int, dark: U16, gain: U16, web: U8, x: int) -> None:
    """web[:, x + i] = (raw[:, first + i] - dark[i]) * gain[i], rounded and clipped to a byte."""
    width = len(gain)
    for y in range(raw.shape[0]):
        source, target = raw[y, first : first + width], web[y, x : x + width]
        for i in range(width):
            # Half a grey step is added before the product, which keeps all of it in 16-bit lanes.
            lit = np.uint16(max(np.uint16(source[i] * DARK_ONE + DARK_ONE // 2), dark[i]) - dark[i])
            target[i] = min(np.uint16(np.uint32(np.uint32(lit) * np.uint32(gain[i])) >> 16), np.uint16(255))


@loop
def _add_rows(a: U8, b: U8, c: U8, d: U8, grey: U16, detail: U16) -> None:
    for i in range(len(grey)):
        grey[i] += np.uint16(a[i] + b[i] + c[i] + d[i])
    for i in range(len(detail) - 2):
        twist = np.int16(np.int16(a[i]) - np.int16(a[i + 2]) - np.int16(c[i]) + np.int16(c[i + 2]))
        detail[i] += np.uint16(max(twist, np.int16(-twist)))


@loop
def _mean_of_cells(columns: U16, count: int, cells: F32) -> None:
    share = np.float32(1 / count)
    for cell in range(len(cells)):
        total = np.uint16(0)
        for i in range(CELL):
            total = np.uint16(total + columns[cell * CELL + i])
        cells[cell] = np.float32(total) * share


@kernel
def measure_cells(pixels: U8) -> tuple[F32, F32]:
    """Each whole cell's mean grey and its detail.

    Detail is the mean of |I(x, y) - I(x+2, y) - I(x, y+2) + I(x+2, y+2)|. Crossing yarns have it; a roller's
    streaks and a sensor's column pattern, which run one way only, do not.
    """
    rows, columns = pixels.shape[0] // CELL, pixels.shape[1] // CELL
    grey, detail = np.empty((rows, columns), np.float32), np.empty((rows, columns), np.float32)
    grey_sum, detail_sum = np.empty(columns * CELL, np.uint16), np.empty(columns * CELL, np.uint16)
    for row in range(rows):
        grey_sum[:] = 0
        detail_sum[:] = 0
        for y in range(row * CELL, (row + 1) * CELL, 4):
            _add_rows(pixels[y], pixels[y + 1], pixels[y + 2], pixels[y + 3], grey_sum, detail_sum)
        _mean_of_cells(grey_sum, CELL * CELL, grey[row])
        _mean_of_cells(detail_sum, CELL * 2, detail[row])
    return grey, detail


@kernel
def column_sums(pixels: U8, step: int) -> F32:
    """Of every `step`-th row, and of at most 256 rows."""
    sums = np.zeros(pixels.shape[1], np.uint16)
    for y in range(0, min(len(pixels), 256 * step), step):
        row = pixels[y]
        for i in range(len(sums)):
            sums[i] += row[i]
    return sums.astype(np.float32)
