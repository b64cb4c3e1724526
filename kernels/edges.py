"""Where the cloth is, from the grey and the detail of a tile's cells. Positions here are in cells.

Cloth has detail and a background has little. A lens is sharper in its middle than at its rim, by as much as
three to one, so an edge is a step in detail and never just a low value.
"""

from typing import NamedTuple

import numpy as np

from weftscan.kernels.filters import pool
from weftscan.kernels.jit import F32, F64, kernel, loop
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
CUT_DEPTH = 3  # cells; less is fringe and wander

Shade = tuple[float, float]  # a surface's grey and detail


class Side(NamedTuple):
    """One edge, counted from its own side of the web, and the background beyond it."""

    inset: int
    selvedge: int  # its width
    background: Shade


def profile(cells: F32) -> F64:
    """A typical value for each column, unmoved by a defect that crosses the tile."""
    means = pool(cells, -(-len(cells) // 5), 1)
    return np.asarray(ranked(means, len(means) // 2), np.float64)


def peak(detail: F64) -> float:
    """The detail of the cloth where it is sharpest, even if it fills only a tenth of the view."""
    rank = len(detail) * 9 // 10
    return float(np.partition(detail, rank)[rank])


def find_side(grey: F64, detail: F64, sharpest: float) -> Side | None:
    """The edge nearest the start of these profiles, or None if the cloth reaches it. `sharpest` is their `peak`."""
    inset, selvedge, background = _side(grey.copy(), detail.copy(), sharpest)
    return Side(inset, selvedge, background) if inset >= 0 else None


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
def _side(grey: F64, detail: F64, sharpest: float) -> tuple[int, int, Shade]:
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
        return -1, 0, (0.0, 0.0)
    inset, background = _outermost(grey, detail, body)
    return inset, _selvedge(grey[inset:], detail[inset:]), background


@loop
def _outermost(grey: F64, detail: F64, body: int) -> tuple[int, Shade]:
    """A selvedge can be as smooth as the background, so the edge is where the background first changes."""
    first = max(body - REACH, min(body - 1, 2))
    back_grey, back_detail = _mean(grey, max(first - 4, 0), first), _mean(detail, max(first - 4, 0), first)
    # On white, dirt and fringe are lighter than this.
    lightest = (back_grey + _mean(grey, body, body + REACH)) / 2 if back_grey > WHITE else np.inf
    for at in range(first, body):
        shaded = abs(grey[at] - back_grey) > 2 * SHADE_JUMP * max(back_grey, 40)
        if (shaded or detail[at] > LEAST_STEP * (back_detail + NOISE)) and grey[at] < lightest:
            return at, (back_grey, back_detail)
    return body, (back_grey, back_detail)


@loop
def _selvedge(grey: F64, detail: F64) -> int:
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


@loop
def _distance(one: Shade, other: Shade) -> float:
    shade = np.log((one[0] + 8) / (other[0] + 8))
    texture = np.log((one[1] + 2 * NOISE) / (other[1] + 2 * NOISE))
    return float(9 * shade * shade + texture * texture)


@loop
def _is_bare(cell: Shade, background: Shade, cloth: Shade) -> bool:
    """Whether it lies nearer to the background than to the cloth, in grey and detail together."""
    return 3 * _distance(cell, background) < _distance(cell, cloth)


@kernel
def bare_ends(grey: F32, detail: F32, first: int, end: int, background: Shade) -> tuple[int, int]:
    """How many rows show only the background, before the cloth and after it, between these columns."""
    rows = len(grey)
    greys, details = np.empty(rows), np.empty(rows)
    for y in range(rows):
        greys[y], details[y] = _mean(grey[y], first, end), _mean(detail[y], first, end)
    cloth_detail, cloth_grey = _rank(details, rows * 3 // 4), 0.0
    for y in range(rows):
        cloth_grey = greys[y] if details[y] == cloth_detail else cloth_grey
    top, bottom = rows, 0
    for y in range(rows):
        cell = greys[y], details[y]
        if details[y] >= 0.6 * cloth_detail or not _is_bare(cell, background, (cloth_grey, cloth_detail)):
            top, bottom = min(top, y), y + 1
    return top, rows - bottom


@kernel
def find_cut(grey: F32, detail: F32, inset: int, selvedge: int, background: Shade, right: bool) -> tuple[int, int, int]:
    """First row, end row and depth of a notch through which the background shows in the selvedge. 0 rows if none."""
    (rows, columns), width = grey.shape, selvedge + 2
    near, far = inset + width, min(inset + 2 * width, columns)
    if near >= far:
        return 0, 0, 0
    near, far = (columns - far, columns - near) if right else (near, far)
    cloth_grey = cloth_detail = 0.0
    for y in range(rows):
        cloth_grey += _mean(grey[y], near, far) / rows
        cloth_detail += _mean(detail[y], near, far) / rows
    depths = np.empty(rows)
    for y in range(rows):
        depth = 2  # the wander of a whole edge does not reach the third cell in
        while depth < width:
            x = columns - 1 - inset - depth if right else inset + depth
            if not _is_bare((np.float64(grey[y, x]), np.float64(detail[y, x])), background, (cloth_grey, cloth_detail)):
                break
            depth += 1
        depths[y] = depth
    top, bottom, least = rows, 0, _rank(depths, rows // 3) + CUT_DEPTH
    for y in range(rows):
        if depths[y] >= least:
            top, bottom = min(top, y), y + 1
    return min(top, bottom), bottom, int(_rank(depths, rows - 1))
