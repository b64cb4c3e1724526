"""Mean greys of parts of a tile."""

import numpy as np

from weftscan.kernels.jit import F32, F64, U8, kernel

CELL = 8  # as in shading.py
COVERED = 0.85
DEPARTED = 0.22  # of the way from the background's grey to the cloth's


@kernel
def zone_means(pixels: U8, usable: U8, first_row: int, end_row: int, borders: tuple[int, int, int, int]) -> F64:
    """The mean of the usable cells in each of three zones, and their number: (2, 3). All places are in cells.

    One line of each row of cells is read, and a different one each time, so that no weave keeps step with it.
    """
    found = np.zeros((2, 3))
    for row in range(first_row, end_row):
        for zone in range(3):
            first, end = borders[zone], borders[zone + 1]
            while first < end:
                stop = first
                while stop < end and usable[row, stop]:
                    stop += 1
                run, total = pixels[row * CELL + 3 * row % CELL, first * CELL : stop * CELL], np.uint32(0)
                for i in range(len(run)):
                    total = np.uint32(total + run[i])
                found[0, zone] += total / CELL
                found[1, zone] += stop - first
                first = stop + 1
    found[0] /= np.maximum(found[1], 1)
    return found


@kernel
def lane_rows(pixels: U8, usable: U8, first: int, end: int, lanes: int, width: int) -> F32:
    """Each row's mean in lanes of `width` cells, evenly spread from cell `first` to `end`: (lanes, lines).

    A lane with a cell that is not usable is NaN.
    """
    means = np.full((lanes, len(pixels)), np.nan, np.float32)
    for lane in range(lanes):
        left = first + (end - first) * (2 * lane + 1) // (2 * lanes) - width // 2
        if width > 0 and usable[:, left : left + width].all():
            for y in range(len(pixels)):
                run, total = pixels[y, left * CELL : (left + width) * CELL], np.uint32(0)
                for i in range(len(run)):
                    total = np.uint32(total + run[i])
                means[lane, y] = total / len(run)
    return means


@kernel
def column_means(pixels: U8, x: int, end_x: int) -> F64:
    """Of every third row."""
    sums = np.zeros(end_x - x, np.uint32)
    for y in range(0, len(pixels), 3):
        run = pixels[y, x:end_x]
        for i in range(len(run)):
            sums[i] += run[i]
    return sums / ((len(pixels) + 2) // 3)


@kernel
def edge_place(pixels: U8, x: int, way: int, columns: int, least: float) -> float:
    """How far from column `x`, on the background, the cloth begins, going `way` (1 or -1) for at most `columns`.

    That is where COVERED of every third row have left the background's grey, so that most of a fringe lies outside.
    NaN if the greys at the two ends differ by under `least`.
    """
    rows, contrast = range(0, len(pixels), 3), 0.0
    outside, places = np.zeros(len(rows)), np.full(len(rows), columns)
    for row, y in enumerate(rows):
        for i in range(CELL):
            outside[row] += pixels[y, x + way * i] / CELL
        for i in range(columns - 2 * CELL, columns):
            contrast += (pixels[y, x + way * i] - outside[row]) / (2 * CELL * len(rows))
    if abs(contrast) < least:
        return np.nan
    for row, y in enumerate(rows):
        for i in range(CELL, columns):
            if (pixels[y, x + way * i] - outside[row]) / contrast > DEPARTED:
                places[row] = i
                break
    place = np.sort(places)[int(COVERED * (len(rows) - 1) + 0.5)]
    return float(place) if place < columns else np.nan
