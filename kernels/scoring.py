"""From a channel's responses to scores on the tile's grid of cells."""

import numpy as np

from weftscan.kernels.jit import F32, I32, U8, U16, kernel, loop

NEIGHBOURS = 2  # blocks on each side that share in a block's level
LINK = 3  # cells
TRACED = 0.6  # where sharp channels trace this share of a patch's length, they alone give its breadth

# Every filter spills past a defect, and rings further out. A cell is no part of the defect if, within so many cells,
# there is one that it does not reach a share of. For ringing, the share is its channel's.
SPILL = (5, 0.45)
RINGING = 16


def middle(values: np.ndarray) -> float:
    """The median, or the greater of two, or 0 of none. NumPy's own takes several times as long on a few values."""
    flat = values.flatten()
    if not flat.size:
        return 0.0
    flat.partition(flat.size // 2)
    return float(flat[flat.size // 2])


@kernel
def ranked(values: F32, rank: int) -> F32:
    """The value of this rank in each column. Made for few rows: whole rows are exchanged, as in a bubble sort."""
    work = values.copy()
    for settled in range(rank + 1):
        least = work[settled]
        for other in range(settled + 1, len(work)):
            row = work[other]
            for i in range(len(row)):
                a, b = least[i], row[i]
                least[i], row[i] = (a if a < b else b), (b if a < b else a)
    chosen: F32 = work[rank]
    return chosen


@kernel
def local_level(blocks: F32, block_columns: int, columns: int) -> F32:
    """How strongly ordinary cloth responds in each column, from the mean response of blocks.

    Medians along and across keep a defect from raising the level that it is judged by.
    """
    along = ranked(blocks, (len(blocks) - 1) // 2)
    count = len(along)
    window = min(count, 2 * NEIGHBOURS + 1)
    shifted = np.empty((window, count), np.float32)
    for i in range(window):
        for x in range(count):
            shifted[i, x] = along[min(max(x - NEIGHBOURS, 0), count - window) + i]
    level = ranked(shifted, (window - 1) // 2)
    out, step = np.empty((count, block_columns), np.float32), np.float32(1 / block_columns)
    for x in range(count):
        before, after = level[max(x - 1, 0)] - level[x], level[min(x + 1, count - 1)] - level[x]
        for i in range(block_columns):
            offset = (np.float32(i) + np.float32(0.5)) * step - np.float32(0.5)
            out[x, i] = level[x] + abs(offset) * (after if offset > 0 else before)
    return out.reshape(-1)[:columns]


@kernel
def own_level(values: F32, starts: I32, first: int, end: int, level: F32) -> None:
    """Raise `level` to each column's own low quantile, for the columns that start from `first` to before `end`."""
    low = high = 0
    for start in starts:
        low, high = low + (start < first), high + (start < end)
    own = ranked(values[:, low:high].copy(), len(values) // 3)
    for i in range(len(own)):
        level[low + i] = max(level[low + i], own[i])


@kernel
def calm_marked(values: F32, level: F32, marked: U8, rows: I32, columns: I32, share: float) -> None:
    """Keep only this share of what `values` exceed their level by, where the cell in their middle is marked."""
    middles = np.minimum((columns[0] + columns[1]) // 2, marked.shape[1] - 1)
    for y in range(len(values)):
        row, cells = values[y], marked[min((rows[0, y] + rows[1, y]) // 2, len(marked) - 1)]
        for x in range(len(row)):
            row[x] -= max(row[x] - level[x], np.float32(0)) * np.float32(1 - share) * cells[middles[x]]


@kernel
def calm_rims(values: F32, rows: I32, columns: I32, cells: tuple[int, ...], shares: F32) -> None:
    """Lower `values`, in place, near the border of a grid of `cells`. The shapes are those of `raise_scores`.

    What lies d cells inside is multiplied by shares[0, d] for rows and by shares[1, d] for columns.
    """
    reach = shares.shape[1]
    for y in range(len(values)):
        depth = min(rows[0, y], cells[0] - rows[1, y])
        if depth < reach and shares[0, depth] < 1:
            row, share = values[y], shares[0, depth]
            for x in range(len(row)):
                row[x] *= share
    count = values.shape[1]
    for step in range(min(count, 4 * reach)):  # no column is narrower than a cell, so the others lie too far in
        x = step // 2 if step % 2 else count - 1 - step // 2
        depth = min(columns[0, x], cells[1] - columns[1, x])
        if depth < reach and shares[1, depth] < 1:
            for y in range(len(values)):
                values[y, x] *= shares[1, depth]


@kernel
def raise_scores(
    scores: F32,
    winners: U16,
    channel: int,
    values: F32,
    levels: F32,
    level_bounds: tuple[float, float],
    rows: I32,
    columns: I32,
    scale: tuple[float, float, float],
    subdued: bool,
) -> None:
    """Raise `scores` to (values / level - zero) / (one - zero) wherever that reaches `least`.

    scores: (cell rows, cell columns); changed in place.
    winners: the same shape; set to `channel` wherever a score is raised.
    values: (R, C).
    levels: (C,), each held within `level_bounds`. If there are none, all are 1.
    rows, columns: (2, R) and (2, C); the first and the end cell that each value covers.
    scale: zero, one and least.
    subdued: scores level off toward 2, so that a sharper channel gives a strong defect its extent.
    """
    zero, one, least = scale
    level = levels.copy() if len(levels) else np.ones(values.shape[1], np.float32)
    for x in range(len(level)):
        level[x] = min(max(level[x], np.float32(level_bounds[0])), np.float32(level_bounds[1]))
    bar = np.float32(zero + least * (one - zero))
    for y in range(len(values)):
        row, hot = values[y], False
        for x in range(len(row)):
            hot |= row[x] >= bar * level[x]
        if not hot:
            continue
        for x in range(len(row)):
            if row[x] >= bar * level[x]:
                score = (row[x] / level[x] - zero) / (one - zero)
                if subdued and score > 1:
                    score = 2 - 1 / score
                for cell_row in range(rows[0, y], rows[1, y]):
                    for cell in range(columns[0, x], columns[1, x]):
                        if score > scores[cell_row, cell]:
                            scores[cell_row, cell] = score
                            winners[cell_row, cell] = channel


@loop
def _outshone(scores: F32, y: int, x: int, reach: int, share: float) -> bool:
    bar = np.float32(scores[y, x] / share)
    for row in range(max(y - reach, 0), min(y + reach + 1, len(scores))):
        near, above = scores[row, max(x - reach, 0) : x + reach + 1], False
        for i in range(len(near)):
            above |= near[i] > bar
        if above:
            return True
    return False


@kernel
def patches(scores: F32, winners: U16, traits: I32, ringing: F32, first: int, end: int) -> tuple[I32, np.ndarray]:
    """The connected patches of scoring cells in rows `first` to `end`, across holes of up to LINK - 1 cells.

    A row each: left, top, right and bottom (inclusive), and the peak's x and y.
    Cells that only catch the spill of a stronger neighbour are left out, and
    each cell counts toward the box as if it lay further in by its channel's overhang.
    `traits` has a row a channel: the overhang along and across, and whether it is sharp.
    Beside the rows come (patches, channels) flags for the channels that win a cell at half its peak or more.
    """
    width = scores.shape[1]
    waiting = np.zeros(scores.shape, np.bool_)
    cells = np.empty(scores.size, np.int32)
    hot = np.zeros(len(scores), np.bool_)
    for y in range(len(scores)):
        row, any_scores = scores[y], False
        for x in range(width):
            any_scores |= row[x] > 0
        hot[y] = any_scores
    count = 0
    for y in range(first, end):
        for x in range(width if hot[y] else 0):
            if scores[y, x] <= 0 or _outshone(scores, y, x, *SPILL):
                continue
            if not ringing[winners[y, x]] or not _outshone(scores, y, x, RINGING, ringing[winners[y, x]]):
                waiting[y, x] = True
                cells[count] = y * width + x
                count += 1
    found, queue = np.zeros((count, 6), np.int32), np.empty(count, np.int32)
    strong = np.zeros((count, len(traits)), np.bool_)
    total = 0
    for seed in cells[:count]:
        peak_y, peak_x = seed // width, seed % width
        if not waiting[peak_y, peak_x]:
            continue
        waiting[peak_y, peak_x] = False
        left, top, right, bottom = width, end, 0, 0
        queue[0], done, size = seed, 0, 1
        while done < size:
            y, x = queue[done] // width, queue[done] % width
            done += 1
            along, across = traits[winners[y, x], :2]
            left, right = min(left, x + across), max(right, x - across)
            top, bottom = min(top, y + along * (y > first)), max(bottom, y - along * (y < end - 1))
            if scores[y, x] > scores[peak_y, peak_x]:
                peak_y, peak_x = y, x
            for v in range(max(y - LINK, first), min(y + LINK + 1, end)):
                for u in range(max(x - LINK, 0), min(x + LINK + 1, width)):
                    if waiting[v, u]:
                        waiting[v, u] = False
                        queue[size] = v * width + u
                        size += 1
        count_at_peak = sum_y = sum_x = 0  # one response may cover several cells, and its middle is the peak
        for cell in queue[:size]:
            y, x = cell // width, cell % width
            if scores[y, x] == scores[peak_y, peak_x]:
                count_at_peak, sum_y, sum_x = count_at_peak + 1, sum_y + y, sum_x + x
        if scores[sum_y // count_at_peak, sum_x // count_at_peak] == scores[peak_y, peak_x]:
            peak_y, peak_x = sum_y // count_at_peak, sum_x // count_at_peak
        left, top, right, bottom = min(left, peak_x), min(top, peak_y), max(right, peak_x), max(bottom, peak_y)
        sharp_left, sharp_top, sharp_right, sharp_bottom = peak_x, peak_y, peak_x, peak_y
        for cell in queue[:size]:
            y, x = cell // width, cell % width
            if traits[winners[y, x], 2] and scores[y, x] >= 0.5 * min(scores[peak_y, peak_x], 2):
                sharp_left, sharp_right = min(sharp_left, x), max(sharp_right, x)
                sharp_top, sharp_bottom = min(sharp_top, y), max(sharp_bottom, y)
            if scores[cell // width, cell % width] >= 0.5 * scores[peak_y, peak_x]:
                strong[total, winners[cell // width, cell % width]] = True
        longer = 1 if traits[winners[peak_y, peak_x], 2] else 2  # or one side of a stain's rim would pass for a line
        if right - left > longer * (bottom - top) and sharp_right - sharp_left >= TRACED * (right - left):
            top, bottom = max(top, sharp_top), min(bottom, sharp_bottom)
        elif bottom - top >= longer * (right - left) and sharp_bottom - sharp_top >= TRACED * (bottom - top):
            left, right = max(left, sharp_left), min(right, sharp_right)
        for column, value in enumerate((left, top, right, bottom, peak_x, peak_y)):
            found[total, column] = value
        total += 1
    return found[:total], strong[:total]
