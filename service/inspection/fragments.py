"""From a map of scores to fragments, each with a picture."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

import cv2
import numpy as np

from kernels.jit import F32, U8
from kernels.shading import CELL
from service.inspection.channels import Area, detector_of
from service.inspection.style import LEAST_THRESHOLD
from service.model import Box, Fragment, Picture, Tile

FAINTEST = 0.3  # a score that carries a defect on, though it would not start one
LINK_CELLS = 3
FLOOD_FRAGMENTS = 16  # more defects than this in a tile are one region
MOST_FRAGMENTS = 48
PICTURE_MARGIN_PX = 96
WIDEST_PICTURE_PX = 768

# Every filter spills past a defect, and rings with the opposite sign further out. A cell is no part of the defect
# if within so many cells there is one that it does not reach this share of.
_SPILL = ((np.ones((11, 11), np.uint8), 0.45), (np.ones((33, 33), np.uint8), 0.2))
_SPILL_CELLS = 16
_LINK = np.ones((LINK_CELLS, LINK_CELLS), np.uint8)


def find_fragments(area: Area, scores: F32, winners: U8, channels: Sequence[str]) -> Iterator[Fragment]:
    """The connected patches of the area's core that score, in web positions."""
    first, end = (line + CELL // 2 for line in area.core)
    core = slice(first // CELL, max(end // CELL, first // CELL + 1))
    strongest = scores.max(axis=0)
    hot = np.flatnonzero(strongest)
    for run in np.split(hot, np.flatnonzero(np.diff(hot) > _SPILL_CELLS) + 1) if len(hot) else []:
        columns = slice(run[0], run[-1] + 1)
        # A faint patch matters only if it is long enough to be part of a line.
        if strongest[columns].max() < LEAST_THRESHOLD and np.count_nonzero(scores[core, columns]) < 8:
            continue
        window = scores[:, columns]
        kept = window > 0
        for shape, share in _SPILL:
            kept &= window >= share * cv2.dilate(window, shape)
        kept, window = kept[core], window[core]
        count, labels = cv2.connectedComponents(cv2.dilate(kept.view(np.uint8), _LINK))
        ys, xs = np.nonzero(kept)
        owners = labels[ys, xs]
        order = np.argsort(owners, kind="stable")
        for members in np.split(order, np.searchsorted(owners[order], np.arange(2, count))) if count > 1 else []:
            y, x = ys[members] + core.start, xs[members] + columns.start
            fragment = _fragment(area, y, x, scores[y, x], [channels[i] for i in winners[y, x]])
            if fragment.score >= LEAST_THRESHOLD or fragment.line:
                yield fragment


def _fragment(area: Area, y: np.ndarray, x: np.ndarray, scores: F32, channels: list[str]) -> Fragment:
    left, top = area.box.x, area.tile.band.first_line - area.tile.above + area.box.line
    width, lines = int(x.max() - x.min() + 1) * CELL, int(y.max() - y.min() + 1) * CELL
    peak = int(np.argmax(scores))
    strong = [name for name, score in zip(channels, scores, strict=True) if score >= 0.5 * scores[peak]]
    line = "warp" if lines >= max(64, 3 * width) else "weft" if width >= max(128, 3 * lines) else ""
    return Fragment(
        box=Box(left + int(x.min()) * CELL, top + int(y.min()) * CELL, width, lines),
        peak_x=left + int(x[peak]) * CELL + CELL // 2,
        peak_line=top + int(y[peak]) * CELL + CELL // 2,
        score=round(float(scores[peak]), 3),
        detectors=tuple(sorted({detector_of(name) for name in set(strong)})),
        line=line,
    )


def bounded(fragments: list[Fragment]) -> list[Fragment]:
    """At most MOST_FRAGMENTS, strongest first. A flood of defects becomes one region, which is graded by its length."""
    fragments = sorted(fragments, key=lambda fragment: -fragment.score)
    defects = [fragment for fragment in fragments if fragment.score >= 1]
    if len(defects) > FLOOD_FRAGMENTS:
        return [replace(defects[0], box=reduce(Box.union, (defect.box for defect in defects)), line="warp")]
    return fragments[:MOST_FRAGMENTS]


def pictured(fragment: Fragment, tile: Tile) -> Fragment:
    box, reach = fragment.box, WIDEST_PICTURE_PX // 2
    left = max(box.x - PICTURE_MARGIN_PX, fragment.peak_x - reach, 0)
    right = min(box.end_x + PICTURE_MARGIN_PX, fragment.peak_x + reach)
    picture = Picture(left, tile.band.first_line - tile.above, tile.pixels[:, left:right].copy())
    return replace(fragment, picture=picture)
