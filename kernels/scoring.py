"""From a channel's responses to scores on the tile's grid of cells."""

import numpy as np

from kernels.jit import F32, I32, U8, kernel

NEIGHBOURS = 2  # blocks on each side that share in a block's level


@kernel
def _ranked(values: F32, count: int, rank: int) -> np.float32:
    for i in range(1, count):
        value, place = values[i], i
        while place and values[place - 1] > value:
            values[place] = values[place - 1]
            place -= 1
        values[place] = value
    return np.float32(values[rank])


@kernel
def local_level(blocks: F32, block_columns: int, columns: int) -> F32:
    """How strongly ordinary cloth responds in each column, from the mean response of blocks.

    Medians along and then across keep a defect from raising the level that it is judged by.
    """
    rows, count = blocks.shape
    along, level = np.empty(count, np.float32), np.empty(count, np.float32)
    scratch = np.empty(max(rows, 2 * NEIGHBOURS + 1), np.float32)
    for x in range(count):
        for y in range(rows):
            scratch[y] = blocks[y, x]
        along[x] = _ranked(scratch, rows, (rows - 1) // 2)
    window = min(count, 2 * NEIGHBOURS + 1)
    for x in range(count):
        first = min(max(x - NEIGHBOURS, 0), count - window)
        for i in range(window):
            scratch[i] = along[first + i]
        level[x] = _ranked(scratch, window, (window - 1) // 2)
    out = np.empty(columns, np.float32)
    for x in range(columns):
        place = min(max((x + 0.5) / block_columns - 0.5, 0.0), count - 1.0)
        low = int(place)
        out[x] = level[low] + (place - low) * (level[min(low + 1, count - 1)] - level[low])
    return out


@kernel
def paint(
    values: F32,
    level: F32,
    rows: I32,
    columns: I32,
    scale: tuple[float, float, float],
    channel: int,
    scores: F32,
    winners: U8,
) -> int:
    """Raise `scores` to (values / level - zero) / (one - zero) wherever that reaches `least`; count those places.

    `scale` is (zero, one, least). Value (y, x) covers the cells from rows[0, y] to rows[1, y], and so for columns.
    """
    zero, one, least = scale
    bar = np.float32(zero + least * (one - zero))
    painted = 0
    for y in range(len(values)):
        row, hot = values[y], np.int32(0)
        for x in range(len(row)):
            hot = np.int32(hot + (row[x] >= bar * level[x]))
        if not hot:
            continue
        painted += hot
        for x in range(len(row)):
            if row[x] >= bar * level[x]:
                score = (row[x] / level[x] - zero) / (one - zero)
                for cell_row in range(rows[0, y], rows[1, y]):
                    for cell in range(columns[0, x], columns[1, x]):
                        if score > scores[cell_row, cell]:
                            scores[cell_row, cell] = score
                            winners[cell_row, cell] = channel
    return painted


@kernel
def add_norms(matrix: F32, total: F32) -> None:
    """Add the length of each column of `matrix` to `total`."""
    squares = np.zeros(len(total), np.float32)
    for tap in range(len(matrix)):
        row = matrix[tap]
        for i in range(len(total)):
            squares[i] += row[i] * row[i]
    for i in range(len(total)):
        total[i] += np.sqrt(squares[i])
