"""Mean greys of parts of a tile."""

import numpy as np

from weftscan.kernels.jit import F32, F64, U8, kernel

CELL = 8  # as in shading.py
SAMPLED_ROWS = (1, 4)  # of each cell
COVERED = 0.8  # a fringe hides less of the background than this, and so is not part of the width


@kernel
def zone_means(pixels: U8, usable: U8, first_row: int, end_row: int, borders: tuple[int, int, int, int]) -> F64:
    """The mean of the usable cells in each of three zones, and their number: (2, 3). All places are in cells."""
    found = np.zeros((2, 3))
    for row in range(first_row, end_row):
        for zone in range(3):
            first, end = borders[zone], borders[zone + 1]
            while first < end:
                stop = first
                while stop < end and usable[row, stop]:
                    stop += 1
                total = np.uint32(0)
                for y in SAMPLED_ROWS:
                    run = pixels[row * CELL + y, first * CELL : stop * CELL]
                    for i in range(len(run)):
                        total = np.uint32(total + run[i])
                found[0, zone] += total / (CELL * len(SAMPLED_ROWS))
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
def edge_place(greys: F64, least: float) -> float:
    """Where column means that begin on the background reach the cloth. NaN if they change by under `least`.

    That is COVERED of the way to the grey of the cloth's rim, which is sought again just inside each guess.
    """
    outside, rim, share, place = greys[:CELL].mean(), greys[-2 * CELL : -CELL].mean(), 0.4, np.nan
    for _ in range(4):
        if abs(rim - outside) < least:
            break
        shares = (greys - outside) / (rim - outside)
        i = CELL + int(np.argmax(shares[CELL:-CELL] >= share))
        if not shares[i - 1] < share <= shares[i]:
            break
        place = i - 0.5 + (share - shares[i - 1]) / (shares[i] - shares[i - 1])
        rim, share = greys[i + 3 : i + 7].mean(), COVERED
    return place
