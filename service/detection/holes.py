"""The hole detector: background seen through the cloth, of any shape, and right up to the edge."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from weftscan.drivers.source import Surface
from weftscan.kernels.filters import pool
from weftscan.kernels.jit import U8
from weftscan.kernels.openings import SEED_PX, ramp, seed_columns
from weftscan.kernels.scoring import middle
from weftscan.kernels.shading import CELL, measure_cells
from weftscan.service.acquisition.background import NOISE_SPREADS, limits
from weftscan.service.model import OVERVIEW_PX, Box, Fragment, Tile

NAME = "holes"
SCORE = 10.0  # a hole is beyond doubt, at any sensitivity that can pass a roll
CONTRAST_SHARE = 0.1  # of the step from cloth to background, for shadows and stray light in an opening
FRINGE_PX, NOTCH_PX = 16, 30  # from the edge: background nearer than the first is fringe, and a notch passes the second
REACH_PX = 64  # by which an opening is followed beyond its seeds, where it is too thin to have any
LOST_WEAVE_CONTRAST = 0.35  # with no background known, a patch with no weave is a hole if its grey differs this much
CLEARANCE_CELLS = 3  # round an opening, where torn yarns and its own glow belong to it
SURE_SEEDS, ALIKE_SHARE = 100, 0.3  # with fewer, a patch counts only if less of the cloth round it has its grey
THINNEST = 8  # and if one in so many of its pixels is a seed, which a tangle of lint falls short of
MOST_OPENINGS = 256  # in a tile; more are one region

_SEED = np.ones((SEED_PX, SEED_PX), np.uint8)
_THREAD = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class Openings:
    fragments: list[Fragment]  # within the band's own lines
    cells: U8 | None  # 1 at and near any opening in the tile


def find_openings(tile: Tile) -> Openings:
    edges, pixels = tile.band.edges, tile.pixels
    if edges is None or len(pixels) < CELL or edges[1] - edges[0] <= 2 * NOTCH_PX:
        return Openings([], None)
    left, right = (
        edges[0] + FRINGE_PX * bool(tile.band.selvedges[0]),
        edges[1] - FRINGE_PX * bool(tile.band.selvedges[1]),
    )
    cloth = _cloth_grey(pixels[::32, left:right:64], tile.background)
    surfaces = tile.background or _weaveless_surface(tile, cloth)
    if surfaces is None:
        return Openings([], None)
    lowest, highest = _grey_limits(surfaces, cloth, right - left)
    for gap in tile.band.gaps:
        highest[max(gap.box.x - OVERVIEW_PX - left, 0) : max(gap.box.end_x + OVERVIEW_PX - left, 0)] *= (
            gap.box.lines < tile.band.lines
        )
    seeds = np.flatnonzero(seed_columns(pixels, left, lowest, highest))
    if not len(seeds):
        return Openings([], None)
    fragments, marked = [], np.zeros(pixels.shape, np.uint8)
    for group in np.split(seeds, np.flatnonzero(np.diff(seeds) > 2 * REACH_PX + SEED_PX) + 1):
        span = slice(max(int(group[0]) - REACH_PX, 0), min(int(group[-1]) + SEED_PX + REACH_PX, right - left))
        columns = slice(left + span.start, left + span.stop)
        window = pixels[:, columns]
        within = ((window >= lowest[span]) & (window <= highest[span])).view(np.uint8)
        for box, own in _components(window, within, max(each.detail for each in surfaces), cloth * tile.weave):
            placed = _to_the_edge(replace(box, x=box.x + columns.start), (left, right), edges)
            if placed and not _is_selvedge_spot(placed, edges, tile.band.selvedges):
                marked[box.line : box.end_line, columns][:, box.x : box.end_x] |= own
                fragments += _in_core(placed, own, box.x + columns.start, tile, (left, right))
    if not marked.any():
        return Openings([], None)
    if len(fragments) > MOST_OPENINGS:
        boxes = np.array([(f.box.x, f.box.line, f.box.end_x, f.box.end_line) for f in fragments])
        (x, line), (end_x, end_line) = boxes[:, :2].min(axis=0).tolist(), boxes[:, 2:].max(axis=0).tolist()
        fragments = [replace(fragments[0], box=Box(x, line, end_x - x, end_line - line))]
    cells = (measure_cells(marked)[0] > 0).view(np.uint8)
    return Openings(fragments, np.asarray(cv2.dilate(cells, _THREAD, iterations=CLEARANCE_CELLS), np.uint8))


def _cloth_grey(sample: U8, background: tuple[Surface, Surface] | None) -> float:
    darkest, lightest, _ = limits(background[0]) if background else (1, 0, 0)
    sample = sample.copy()
    others = sample[(sample < darkest) | (sample > lightest)]
    return middle((others if others.size else sample).astype(np.float32))


def _grey_limits(surfaces: tuple[Surface, Surface], cloth: float, count: int) -> tuple[U8, U8]:
    """For each column, the least and the greatest grey of a pixel that shows the background."""
    ends = []
    for surface in surfaces:
        slack = NOISE_SPREADS * surface.detail + CONTRAST_SHARE * abs(surface.grey - cloth) + 1
        slack += (surface.lightest - surface.darkest) / 4
        ends.append((max(surface.darkest - slack, 1.0), min(surface.lightest + slack, 255.0)))
    (low, high), (last_low, last_high) = ends
    return ramp(low, last_low, count), ramp(high, last_high, count)


def _weaveless_surface(tile: Tile, cloth: float) -> tuple[Surface, Surface] | None:
    """With no background known, what shows where the weave is lost and the grey is far from the cloth's."""
    grey, detail = measure_cells(tile.pixels)
    bare = (
        tile.usable
        & (detail < tile.weave * np.minimum(grey, cloth))
        & (np.abs(grey - cloth) > LOST_WEAVE_CONTRAST * cloth)
    )
    bare = cv2.morphologyEx(bare, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8), borderValue=0) & bare
    if not bare.any():
        return None
    greys = grey[bare > 0]
    furthest = greys[np.abs(greys - cloth).argmax()]
    alike = greys[np.abs(greys - furthest) <= CONTRAST_SHARE * abs(furthest - cloth)]
    surface = Surface(float(alike.min()), float(alike.max()), float(np.median(detail[bare > 0])))
    return surface, surface


def _components(window: U8, within: U8, noise: float, weave: float) -> list[tuple[Box, U8]]:
    """The patches of `within` that hold a seed with no weave in it, each with its box in the window and its mask."""
    solid = cv2.morphologyEx(within, cv2.MORPH_OPEN, _THREAD)
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(solid)
    seeds = cv2.erode(solid, _SEED, borderValue=0)
    found = []
    for label in np.flatnonzero(boxes[:count, cv2.CC_STAT_AREA] >= _SEED.size)[1:].tolist():
        x, line, width, lines = boxes[label, :4].tolist()
        part = np.s_[line : line + lines, x : x + width]
        own = labels[part] == label
        rows, columns = np.nonzero(own & (seeds[part] > 0))
        if len(rows) >= SURE_SEEDS or (
            len(rows) * THINNEST >= own.sum() and _stands_apart(within, Box(x, line, width, lines), own)
        ):
            rows, columns = (each[:: len(each) // 256 + 1] + start for each, start in ((rows, line), (columns, x)))
            a, b, c, d = (window[rows + dy, columns + dx].astype(np.int16) for dy in (-1, 1) for dx in (-1, 1))
            grey = float(a.mean())
            if np.abs(a - b - c + d).mean() <= max(2 * noise + 1, weave * min(grey / 128, 1)):
                found.append((Box(x, line, width, lines), own.view(np.uint8)))
    return found


def _stands_apart(within: U8, box: Box, own: np.ndarray) -> bool:
    """Cloth of about the background's grey is even in small spots by chance, but then so is much of what is near."""
    near = within[max(box.line - CELL, 0) : box.end_line + CELL, max(box.x - CELL, 0) : box.end_x + CELL]
    inside = int(own.sum())
    return int(near.sum()) - inside < ALIKE_SHARE * (near.size - inside)


def _to_the_edge(box: Box, inner: tuple[int, int], edges: tuple[int, int]) -> Box | None:
    """An opening that reaches the fringe goes on to the edge. None if it is no more than a ragged edge."""
    at_left, at_right = box.x == inner[0] != edges[0], box.end_x == inner[1] != edges[1]
    x, end_x = edges[0] if at_left else box.x, edges[1] if at_right else box.end_x
    return None if (at_left or at_right) and end_x - x < NOTCH_PX else replace(box, x=x, width=end_x - x)


def _is_selvedge_spot(box: Box, edges: tuple[int, int], selvedges: tuple[int, int]) -> bool:
    """A selvedge has other greys than the cloth, and small spots of it may be the background's."""
    within = box.end_x <= edges[0] + selvedges[0] or box.x >= edges[1] - selvedges[1]
    return within and max(box.width, box.lines) < NOTCH_PX - SEED_PX


def _in_core(box: Box, own: U8, own_x: int, tile: Tile, inner: tuple[int, int]) -> list[Fragment]:
    """The part of an opening in the band's own lines, in web positions, with the rim of mixed pixels round it."""
    top, bottom = max(box.line, tile.above), min(box.end_line, tile.above + tile.band.lines)
    if top >= bottom:
        return []
    part = own[top - box.line : bottom - box.line]
    columns, row = np.flatnonzero(part.any(axis=0)), len(part) // 2
    x, end_x = own_x + int(columns[0]), own_x + int(columns[-1]) + 1
    x, end_x = box.x if x == inner[0] else x - 1, box.end_x if end_x == inner[1] else end_x + 1
    top, bottom = top - (top > tile.above), bottom + (bottom < tile.above + tile.band.lines)
    first_line, inside = tile.band.first_line - tile.above, np.flatnonzero(part[row])
    peak = own_x + int(inside[len(inside) // 2]), first_line + max(box.line, tile.above) + row
    return [Fragment(Box(x, first_line + top, end_x - x, bottom - top), *peak, SCORE, (NAME,))]


def mended(tile: Tile, cells: U8, sample: U8) -> Tile:
    """The tile with taught cloth laid over these cells, so that the other detectors see only what else is there."""
    pixels = tile.pixels.copy()
    cloth = tile.usable & (1 - cells)
    grey = measure_cells(pixels)[0]
    counts = pool(cloth.astype(np.float32), len(cloth), 1)[0]
    known = np.flatnonzero(counts)
    if not len(known):
        return replace(tile, usable=cloth)
    greys = pool(grey * cloth, len(cloth), 1)[0, known] / counts[known]
    gains = np.interp(np.arange(len(counts)), known, greys) / max(float(sample.mean()), 1)
    gains = cv2.blur(gains[None], (OVERVIEW_PX // CELL * 4 + 1, 1))[0].astype(np.float32)
    rows, columns = np.nonzero(cells)
    lines, width = (size // CELL for size in sample.shape)
    patches = sample[: lines * CELL, : width * CELL].reshape(lines, CELL, width, CELL)[rows % lines, :, columns % width]
    covered = pixels[: len(cells) * CELL, : cells.shape[1] * CELL].reshape(len(cells), CELL, -1, CELL)
    covered[rows, :, columns] = np.minimum(patches * gains[columns, None, None], 255)
    drift = tile.drift.copy()
    if drift.size:
        blocks = (
            np.minimum(each * CELL // OVERVIEW_PX, size - 1)
            for each, size in zip((rows, columns), drift.shape, strict=True)
        )
        drift[tuple(blocks)] = 0
    return replace(tile, pixels=pixels, drift=drift)
