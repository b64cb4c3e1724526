"""Where the cloth is, from the grey and the detail of a tile's cells. Positions here are in cells.

Cloth has detail and a background has little. A lens is sharper in its middle than at its rim, by as much as
three to one, so an edge is a step in detail and never just a low value.
"""

from dataclasses import dataclass

import numpy as np

from kernels.filters import pool
from kernels.jit import F32, F64
from kernels.scoring import ranked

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


@dataclass(frozen=True)
class Side:
    """One edge, counted from its own side of the web, and the background beyond it."""

    inset: int
    selvedge: int  # its width
    grey: float
    detail: float


def profile(cells: F32) -> F64:
    """A typical value for each column, unmoved by a defect that crosses the tile."""
    means = pool(cells, -(-len(cells) // 5), 1)
    return np.asarray(ranked(means, len(means) // 2), np.float64)


def peak(detail: F64) -> float:
    """The detail of the cloth where it is sharpest, even if it fills only a tenth of the view."""
    rank = len(detail) * 9 // 10
    return float(np.partition(detail, rank)[rank])


def find_side(grey: F64, detail: F64) -> Side | None:
    """The edge nearest the start of these profiles, or None if the cloth reaches it."""
    total = np.concatenate(([0.0], np.cumsum(detail + NOISE)))
    reach = min(REACH, len(detail) // 4)
    if reach < 2:
        return None
    inside = (total[reach:] - total[:-reach]) / reach
    surely_cloth = SURELY_CLOTH * (peak(detail) + NOISE)
    sure = int(np.argmax(inside >= surely_cloth))
    at = np.arange(2, min(sure + reach, len(inside)))
    if not len(at):
        return None
    start = np.maximum(at - reach, 0)
    outside = (total[at] - total[start]) / (at - start)
    # A crease has more detail than the cloth beside it too, but not for long.
    step = np.minimum(inside[at], 1.2 * inside[np.minimum(at + reach, len(inside) - 1)]) / outside
    shade = np.abs(np.log((grey[at + 1] + 1) / (grey[at - 2] + 1)))
    plain_outside = (outside < surely_cloth) & (total[at] / at < 1.3 * outside)
    possible = plain_outside & ((step > LEAST_STEP) | ((step > LEAST_STEP_WITH_SHADE) & (shade > SHADE_JUMP)))
    possible &= (outside < SMOOTH) | (np.abs(np.log((grey[at + reach - 1] + 1) / (grey[start] + 1))) > SHADE_JUMP)
    if not possible.any():
        return None
    body = int(at[np.argmax(np.where(possible, np.log(step) + shade, -1))])
    return _outermost(grey, detail, body)


def _outermost(grey: F64, detail: F64, body: int) -> Side:
    """A selvedge can be as smooth as the background, so the edge is where the background first changes."""
    first = max(body - REACH, min(body - 1, 2))
    beyond = slice(max(first - 4, 0), first)
    back_grey, back_detail = float(grey[beyond].mean()), float(detail[beyond].mean())
    near = slice(first, body)
    changed = (np.abs(grey[near] - back_grey) > 2 * SHADE_JUMP * max(back_grey, 40)) | (
        detail[near] + NOISE > LEAST_STEP * (back_detail + NOISE) + NOISE
    )
    if back_grey > WHITE:
        changed &= grey[near] < (back_grey + grey[body : body + REACH].mean()) / 2  # dirt and fringe are lighter
    inset = first + int(np.argmax(changed)) if changed.any() else body
    return Side(inset, _selvedge(grey[inset:], detail[inset:]), back_grey, back_detail)


def _selvedge(grey: F64, detail: F64) -> int:
    """How far in from the edge the cloth differs, all along the tile, from the body next to it."""
    if len(grey) < 3 * WIDEST_SELVEDGE:
        return NARROWEST_SELVEDGE
    unlike = np.zeros(WIDEST_SELVEDGE, bool)
    narrowest = NARROWEST_SELVEDGE
    for values, least in ((grey, 0.06), (detail + NOISE, 0.3)):
        body = np.sort(values[WIDEST_SELVEDGE : 2 * WIDEST_SELVEDGE])
        middle = body[len(body) // 2]
        if body[-2] - body[1] > 2 * least * middle:
            narrowest = USUAL_SELVEDGE  # a pattern hides where the selvedge ends
        unlike |= np.abs(values[:WIDEST_SELVEDGE] - middle) > max(least * middle, body[-2] - body[1])
    return max(narrowest, int(np.flatnonzero(unlike).max(initial=0)) + 3)


def like_background(grey: F32, detail: F32, side: Side, cloth_grey: float, cloth_detail: float) -> np.ndarray:
    """Which cells lie nearer to the background than to the cloth, in grey and detail together."""

    def distance(to_grey: float, to_detail: float) -> np.ndarray:
        shade = np.log((grey + 8) / (to_grey + 8))
        texture = np.log((detail + 2 * NOISE) / (to_detail + 2 * NOISE))
        return np.asarray(9 * shade * shade + texture * texture)

    return np.asarray(3 * distance(side.grey, side.detail) < distance(cloth_grey, cloth_detail))


def find_cut(grey: F32, detail: F32, side: Side) -> tuple[int, int, int] | None:
    """First row, end row and depth of a notch through which the background shows in the selvedge."""
    width = side.selvedge + 2
    rim = slice(side.inset, side.inset + width)
    body = slice(side.inset + width, side.inset + 2 * width)
    if not grey[:, body].size:
        return None
    bare = like_background(grey[:, rim], detail[:, rim], side, grey[:, body].mean(), detail[:, body].mean())
    # Counted from the third cell in, which the wander of a whole edge does not reach.
    depths = np.cumprod(bare[:, 2:], axis=1).sum(axis=1) + 2
    deep = np.flatnonzero(depths >= np.sort(depths)[len(depths) // 3] + CUT_DEPTH)
    return (int(deep[0]), int(deep[-1]) + 1, int(depths.max())) if len(deep) else None
