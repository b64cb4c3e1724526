"""Where the cloth is, from the grey and the detail of a tile's cells. Positions here are in cells.

Cloth has detail and a background has little. A lens is sharper in its middle than at its rim, by as much as
three to one, so an edge is an abrupt step and never just a low value.
"""

import numpy as np

from weftscan.kernels.filters import pool
from weftscan.kernels.jit import F32, F64, U8, kernel, loop
from weftscan.kernels.scoring import ranked

NOISE = 1.0  # grey levels of detail; added to both sides of a ratio so that a saturated background has one
SURELY_CLOTH = 0.6  # of the most detailed tenth of the width
REACH = 16  # cells compared on each side of a step; also the widest selvedge that can hide outside the step
LEAST_STEP = 1.4  # in detail
LEAST_STEP_WITH_SHADE = 1.1  # enough where the grey jumps too
SHADE_JUMP = 0.12
SMOOTH = 12  # detail; a background with more must differ in grey as well
WHITE = 220
NARROWEST_SELVEDGE, USUAL_SELVEDGE, WIDEST_SELVEDGE = 7, 13, 18  # cells
SOFTEST = 0.22  # of the sharpest detail; cloth just inside an edge has more
ABRUPT_DETAIL = 2.5  # the step within three cells that makes an edge where the grey has none

type Limits = tuple[float, float, float]


def profile(cells: F32) -> F64:
    """A typical value for each column, unmoved by a defect that crosses the tile."""
    means = pool(cells, -(-len(cells) // 5), 1)
    return np.asarray(ranked(means, len(means) // 2), np.float64)


def peak(detail: F64) -> float:
    """The detail of the cloth where it is sharpest, even if it fills only a tenth of the view."""
    rank = len(detail) * 9 // 10
    return float(np.partition(detail, rank)[rank])


@loop
def _mean(values: F32 | F64, start: int, end: int) -> float:
    total, end = 0.0, min(end, len(values))
    for i in range(start, end):
        total += values[i]
    return total / (end - start)


@loop
def _rank(values: F32 | F64, rank: int) -> float:
    """The value of this rank among a few."""
    found = np.inf
    for value in values:
        reached = 0
        for other in values:
            reached += other <= value
        if reached > rank:
            found = min(found, value)
    return found


@loop
def _jump(one: float, other: float) -> float:
    return float(abs(np.log((one + 1) / (other + 1))))


@kernel
def find_step(grey: F64, detail: F64, sharpest: float) -> int:
    """Where another surface gives way to cloth, nearest the start of these profiles; 0 if it does not.

    `sharpest` is the `peak` of the detail.
    """
    reach, surely_cloth = min(REACH, len(detail) // 4), SURELY_CLOTH * (sharpest + NOISE)
    last = len(detail) - reach
    sure = 0
    while sure <= last and reach >= 2 and _mean(detail, sure, sure + reach) + NOISE < surely_cloth:
        sure += 1
    body, best = -1, -1.0
    for at in range(2, min(sure % (last + 1) + reach, last + 1) if reach >= 2 else 0):
        start, ahead = max(at - reach, 0), min(at + reach, last)
        outside = _mean(detail, start, at) + NOISE
        # A crease has more detail than the cloth beside it too, but not for long.
        step = min(_mean(detail, at, at + reach) + NOISE, 1.2 * (_mean(detail, ahead, ahead + reach) + NOISE)) / outside
        if step <= LEAST_STEP_WITH_SHADE or outside >= surely_cloth or _mean(detail, 0, at) + NOISE >= 1.3 * outside:
            continue
        shade = _jump(grey[at + 1], grey[at - 2])
        other_surface = outside < SMOOTH or _jump(grey[at + reach - 1], grey[start]) > SHADE_JUMP
        if other_surface and (step > LEAST_STEP or shade > SHADE_JUMP) and np.log(step) + shade > best:
            body, best = at, np.log(step) + shade
    if body < 0:
        return 0
    inset = _outermost(grey, detail, body)
    for at in range(max(inset - 2, 2), min(body + 3, len(grey) - 1)):
        abrupt = detail[at + 1] + NOISE > max(ABRUPT_DETAIL * (detail[at - 2] + NOISE), SOFTEST * sharpest)
        if abrupt or _jump(grey[at + 1], grey[at - 2]) > SHADE_JUMP:
            return inset
    return 0


@loop
def _outermost(grey: F64, detail: F64, body: int) -> int:
    """A selvedge can be as smooth as the background, so the edge is where the background first changes."""
    first = max(body - REACH, min(body - 1, 2))
    back_grey, back_detail = _mean(grey, max(first - 4, 0), first), _mean(detail, max(first - 4, 0), first)
    # On white, dirt and fringe are lighter than this.
    lightest = (back_grey + _mean(grey, body, body + REACH)) / 2 if back_grey > WHITE else np.inf
    for at in range(first, body):
        shaded = abs(grey[at] - back_grey) > 2 * SHADE_JUMP * max(back_grey, 40)
        if (shaded or detail[at] > LEAST_STEP * (back_detail + NOISE)) and grey[at] < lightest:
            return at
    return body


@kernel
def selvedge_width(grey: F64, detail: F64) -> int:
    """How far in from the edge the cloth differs, all along the tile, from the body next to it."""
    width = NARROWEST_SELVEDGE
    if len(grey) < 3 * WIDEST_SELVEDGE:
        return width
    for values, noise, share in ((grey, 0.0, 0.06), (detail, NOISE, 0.3)):
        body = values[WIDEST_SELVEDGE : 2 * WIDEST_SELVEDGE]
        middle, spread = _rank(body, len(body) // 2), _rank(body, len(body) - 2) - _rank(body, 1)
        least = share * (middle + noise)
        if spread > 2 * least:
            width = max(width, USUAL_SELVEDGE)  # a pattern hides where the selvedge ends
        for at in range(WIDEST_SELVEDGE):
            if abs(values[at] - middle) > max(least, spread):
                width = max(width, at + 3)
    return width


@kernel
def bare_cells(grey: F32, detail: F32, seen: U8, left: Limits, right: Limits) -> tuple[U8, F32]:
    """Which cells show the background, and for each column how many others were seen and their summed detail.

    grey, detail, seen: (rows, columns).
    left, right: the background's least grey, greatest grey and greatest detail at each side of the view.
    """
    limits = np.empty((3, grey.shape[1]), np.float32)
    for index in range(3):
        limit, step = limits[index], (right[index] - left[index]) / grey.shape[1]
        for x in range(len(limit)):
            limit[x] = left[index] + step * x
    bare, sums = np.empty(grey.shape, np.uint8), np.zeros((2, grey.shape[1]), np.float32)
    darkest, lightest, roughest, counts, totals = limits[0], limits[1], limits[2], sums[0], sums[1]
    for y in range(len(grey)):
        greys, details, known, flags = grey[y], detail[y], seen[y], bare[y]
        for x in range(len(greys)):
            flags[x] = known[x] & (greys[x] >= darkest[x]) & (greys[x] <= lightest[x]) & (details[x] <= roughest[x])
        for x in range(len(greys)):
            other = np.float32(known[x] - flags[x])
            counts[x] += other
            totals[x] += other * details[x]
    return bare, sums


@kernel
def cloth_runs(counts: F32, details: F32, least: float) -> F64:
    """The runs of columns with at least so many cells: the first and end column of each, and its mean detail."""
    runs = np.empty((len(counts), 3))
    found, first, cells, detail = 0, 0, 0.0, 0.0
    for x in range(len(counts) + 1):
        if x < len(counts) and counts[x] >= least:
            cells, detail = cells + counts[x], detail + details[x]
            continue
        if first < x:
            runs[found, 0], runs[found, 1], runs[found, 2] = first, x, detail / cells
            found += 1
        first, cells, detail = x + 1, 0.0, 0.0
    return runs[:found]
