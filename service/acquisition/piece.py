"""What is known of one unbroken piece of web, from which its next lines are made into a tile."""

from dataclasses import replace
from functools import partial

import numpy as np

from weftscan.drivers.source import Calibration, Surface
from weftscan.kernels.filters import pool
from weftscan.kernels.shading import CELL, measure_cells
from weftscan.service.acquisition.bad_columns import level_columns
from weftscan.service.acquisition.camera_health import CameraHealth
from weftscan.service.acquisition.cloth_edges import ClothMap, EdgeFinder
from weftscan.service.acquisition.drift import Drift
from weftscan.service.acquisition.stitch import Canvas, shares
from weftscan.service.acquisition.weave_check import SIDE, WeaveCheck, valid_blocks
from weftscan.service.model import OVERVIEW_PX, Band, Box, Gap, GapCause, Look, Tile
from weftscan.service.patterns.follower import Follower

NARROWEST = 4  # cells between the selvedges; the detectors need that much
STAGGER_LINES = 32  # by which the cameras' offsets may set apart what they lose together


class Piece:
    """A roll from cameras is one piece, and so is each picture of a source whose strips do not join."""

    def __init__(self, calibration: Calibration, look: Look | None, joins: bool, background: Surface | None) -> None:
        self._calibration, self._look, self._joins = calibration, look, joins
        self._shares = shares(calibration)
        self.edge_finder = EdgeFinder(look, calibration, background)
        self.health = CameraHealth(self._shares)
        self._weave = WeaveCheck(look, calibration.scale, calibration.width_px)
        self._drift = Drift()
        self._follower = Follower(look.pattern) if look and look.pattern else None

    def tile(self, canvas: Canvas, area: Box, core: Box, arrived: float, file: str) -> Tile:
        """`area` is what the canvas shows, and `core` the lines of it that the tile owns."""
        if self._look:
            level_columns(canvas.pixels, self._look)
        grey, detail = measure_cells(canvas.pixels)
        block_grey, block_detail = pool(grey, SIDE, SIDE), pool(detail, SIDE, SIDE)
        follow = partial(self._follower.follow, grey, area.line) if self._follower else None
        cloth = self.edge_finder.find(grey, detail, area, canvas.missing, self._joins, follow)
        usable, above = np.zeros_like(cloth.seen), core.line - area.line
        usable[:, cloth.inner] = cloth.seen[:, cloth.inner]
        edges, blind, covered, placement = None, [], [], None
        if cloth.insets:
            left, right = cloth.insets
            edges = left * CELL, (grey.shape[1] - right) * CELL if right else area.width
            lit = block_grey
            if self._follower:
                placement, raw = self._follower.placement, block_grey
                block_grey = pool(np.where(cloth.bare, grey, self._follower.plain), SIDE, SIDE)
                lit = self._follower.lit(raw, block_grey, valid_blocks(cloth))
                block_detail *= (lit + 1) / (raw + 1)
            blocks = self._weave.measure(lit, block_detail, grey, cloth)
            found = self._weave.check(blocks, core.lines)
            blind = _merged((self.health.watch(blocks, self._weave) if self._look else []) + found.gaps, edges, cloth)
            if self._follower and not placement and usable.any():
                blind, usable = [(*edges, blind[0][2] if blind else GapCause.PATTERN_LOST)], 0 * usable
            for x, end_x, _ in blind:
                usable[:, max(x - OVERVIEW_PX, 0) // CELL : -(-(end_x + OVERVIEW_PX) // CELL)] = 0
            covered = [replace(box, line=box.line + area.line) for box in found.marks if usable[:, box.x // CELL].any()]
            blind += self._beyond_reach(cloth, edges, blind)
            if self._look and not blind:
                self.health.streaks.watch(canvas.pixels, usable, edges)
        gaps = [gap for whole in _joined(canvas.gaps) if (gap := _within(whole, core))]
        gaps += [Gap(replace(core, x=x, width=end_x - x), cause) for x, end_x, cause in blind]
        gaps += [Gap(replace(box, lines=core.line - box.line), GapCause.CLOTH_NOT_FOUND) for box in cloth.doubted]
        selvedges = cloth.selvedges[0] * CELL, cloth.selvedges[1] * CELL
        return Tile(
            band=Band(core.line, core.lines, core.width, edges, tuple(gaps), arrived, file, selvedges, cloth.whole),
            pixels=canvas.pixels,
            above=above,
            usable=usable,
            overview=pool(grey[above // CELL : (above + core.lines) // CELL], SIDE, SIDE).astype(np.uint8),
            background=cloth.background,
            covered=tuple(covered),
            missing=tuple(canvas.missing),
            barred=cloth.barred,
            weave=self._weave.weave,
            camera_borders=tuple(left for left, _ in self._shares[1:]),
            calibrated=self._calibration.calibrated,
            drift=self._drift.measure(block_grey, usable & ~cloth.bare, edges),
            placement=placement,
        )

    def _beyond_reach(
        self, cloth: ClothMap, edges: tuple[int, int], blind: list[tuple[int, int, GapCause]]
    ) -> list[tuple[int, int, GapCause]]:
        """Cloth that is too narrow to inspect, or that has left the view it was taught in."""
        look, width = self._look, self._calibration.width_px
        if cloth.inner.stop - cloth.inner.start < NARROWEST:
            return [(*edges, GapCause.TOO_NARROW)] if cloth.whole else []
        if look is None or not (self._calibration.calibrated or (look.cloth_px and look.fits(width))):
            return []
        token = max(CELL, width // 100)  # how much lies beyond the outer cameras cannot be known
        sides = zip((0, width - token), (0, -1), cloth.selvedges, look.insets_px, strict=True)
        return [
            (x, x + token, GapCause.OUT_OF_VIEW)
            for x, column, selvedge, taught in sides
            if not selvedge and (taught or not look.view_px) and cloth.seen[:, column].any()
            if not any(left <= x < right for left, right, _ in blind)
        ]


def _merged(
    spans: list[tuple[int, int, GapCause]], edges: tuple[int, int], cloth: ClothMap
) -> list[tuple[int, int, GapCause]]:
    """Blind columns that touch are one gap, and one that reaches a selvedge takes that in."""
    merged: list[tuple[int, int, GapCause]] = []
    first, end = cloth.inner.start * CELL + OVERVIEW_PX, cloth.inner.stop * CELL - OVERVIEW_PX
    for x, end_x, cause in sorted(spans):
        x, end_x = edges[0] if x <= first else x, edges[1] if end_x >= end else end_x
        if merged and x <= merged[-1][1]:
            x, last_end, cause = merged.pop()
            end_x = max(end_x, last_end)
        if x < end_x:
            merged.append((x, end_x, cause))
    return merged


def _joined(gaps: list[Gap]) -> list[Gap]:
    """What neighbouring cameras lose together is one gap, though their offsets stagger it by a few lines."""
    joined: list[Gap] = []
    for gap in gaps:
        for index, left in enumerate(joined):
            stagger = max(abs(left.box.line - gap.box.line), abs(left.box.end_line - gap.box.end_line))
            if left.box.end_x == gap.box.x and stagger <= STAGGER_LINES and replace(left, box=gap.box) == gap:
                joined[index] = replace(left, box=left.box.union(gap.box))
                break
        else:
            joined.append(gap)
    return joined


def _within(gap: Gap, core: Box) -> Gap | None:
    low, high = max(gap.box.line, core.line), min(gap.box.end_line, core.end_line)
    if low < high or core.line <= gap.box.line < core.end_line:
        return replace(gap, box=replace(gap.box, line=low, lines=high - low))
    return None
