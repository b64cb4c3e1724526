"""Turns strips into tiles."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from weftscan.drivers.source import Calibration, CameraCalibration, Loss, Strip
from weftscan.kernels.filters import pool
from weftscan.kernels.jit import U8
from weftscan.kernels.shading import CELL, measure_cells
from weftscan.service.acquisition.bad_columns import level_columns
from weftscan.service.acquisition.camera_health import CameraHealth
from weftscan.service.acquisition.cloth_edges import EdgeFinder
from weftscan.service.acquisition.drift import SIDE, Drift
from weftscan.service.acquisition.stitch import Stitcher, shares
from weftscan.service.model import OVERVIEW_PX, Band, Box, Gap, Look, Tile

CORE_LINES = 256
HALO_LINES = 32
LONGEST_WAIT_LINES = 4096  # a camera this far behind the others is given up on, which bounds memory


def _private(lines: int, width: int) -> U8:
    return np.empty((lines, width), np.uint8)


class Tiler:
    """Shades, aligns and stitches strips, finds the cloth, and cuts the web into tiles of its whole width."""

    def __init__(
        self, calibration: Calibration, look: Look | None, allocate: Callable[[int, int], U8] = _private
    ) -> None:
        self._calibration = calibration
        self._allocate = allocate
        self._look = look
        self._stitcher: Stitcher | None = None
        self._edge_finder = EdgeFinder(look, shares(calibration))
        self.camera_health = CameraHealth(look, shares(calibration))
        self._drift: Drift | None = None
        self._first_line = 0  # of the roll: no halo reaches before it
        self._line = 0  # where the next core begins
        self._core_end = 0

    def push(self, event: Strip | Loss) -> list[Tile]:
        if isinstance(event, Strip) and event.file:
            return self._cut_image(event)
        if self._stitcher is None:
            self._stitcher = Stitcher(self._calibration, event.first_line)
            self._begin(event.first_line)
        self._stitcher.add(event)
        self._stitcher.give_up(event.first_line - LONGEST_WAIT_LINES)
        tiles = []
        while self._core_end + HALO_LINES <= self._stitcher.complete_line:
            tiles.append(self._cut(self._stitcher, self._core_end, HALO_LINES))
        return tiles

    def restart(self, look: Look | None) -> list[Tile]:
        """Cut all the lines that every camera has delivered, then begin afresh."""
        tiles = self._cut_to(self._stitcher, self._stitcher.complete_line) if self._stitcher else []
        self._look = look
        self._edge_finder = EdgeFinder(look, shares(self._calibration), self._edge_finder.background)
        self.camera_health = CameraHealth(look, shares(self._calibration))
        self._begin(self._line)
        return tiles

    def finish(self) -> list[Tile]:
        if self._stitcher is None:
            return []
        self._stitcher.give_up(self._stitcher.newest_line)
        return self._cut_to(self._stitcher, self._stitcher.newest_line)

    def warm_up(self) -> None:
        """Compile every kernel that cloth will need, on noise between two blank margins."""
        side = 2 * CORE_LINES
        tiler = Tiler(Calibration(self._calibration.scale, (CameraCalibration(side),)), Look(grey=128, detail=1))
        for index, writeable in enumerate((True, False)):
            pixels = np.random.default_rng(0).integers(256, size=(side, side), dtype=np.uint8)
            pixels[:, :64] = pixels[:, -64:] = 0
            pixels.flags.writeable = writeable
            tiler.push(Strip(0, index * side, pixels))

    def _begin(self, line: int) -> None:
        # Cores end one halo before the end of a strip, so that no tile waits for the next strip.
        lag = -min(0, *(camera.offset_lines for camera in self._calibration.cameras)) % CORE_LINES
        self._first_line = self._line = line
        self._drift = Drift()
        self._core_end = line + max((CORE_LINES - HALO_LINES - lag) // OVERVIEW_PX, 1) * OVERVIEW_PX

    def _cut_image(self, strip: Strip) -> list[Tile]:
        lines, width = strip.pixels.shape
        calibration = Calibration(self._calibration.scale, (CameraCalibration(width),))
        stitcher = Stitcher(calibration, strip.first_line)
        stitcher.add(strip)
        piece = Tiler(calibration, self._look)
        piece._edge_finder, piece.camera_health = EdgeFinder(self._look, []), CameraHealth(self._look, [])
        piece._first_line = piece._line = strip.first_line
        piece._core_end = strip.first_line + CORE_LINES
        tiles = piece._cut_to(stitcher, strip.first_line + lines)
        return [replace(tile, band=replace(tile.band, file=strip.file)) for tile in tiles]

    def _cut_to(self, stitcher: Stitcher, end_line: int) -> list[Tile]:
        tiles = []
        while self._core_end + HALO_LINES <= end_line:
            tiles.append(self._cut(stitcher, self._core_end, HALO_LINES))
        if self._line < end_line:
            tiles.append(self._cut(stitcher, end_line, 0))
        return tiles

    def _cut(self, stitcher: Stitcher, end_line: int, below: int) -> Tile:
        core = Box(0, self._line, stitcher.width_px, end_line - self._line)
        # A short last core takes a longer halo, so that there is enough cloth to judge it against.
        wanted = max(HALO_LINES, (CORE_LINES - core.lines - below) // HALO_LINES * HALO_LINES)
        above = min(wanted, core.line - self._first_line)
        area = Box(0, core.line - above, core.width, above + core.lines + below)
        stretch = stitcher.render(area.line, self._allocate(area.lines, area.width))
        if self._look:
            level_columns(stretch.pixels, self._look)
        grey, detail = measure_cells(stretch.pixels)
        cloth_map = self._edge_finder.find(grey, detail, area, stretch.missing)
        self.camera_health.watch(stretch.pixels, grey, detail, area, cloth_map)
        gaps = tuple(gap for whole in _joined(stretch.gaps) + cloth_map.gaps if (gap := _within(whole, core)))
        band = Band(core.line, core.lines, core.width, cloth_map.edges, gaps, stitcher.arrival(core.line))
        self._line, self._core_end = end_line, end_line + CORE_LINES
        stitcher.forget(end_line - CORE_LINES)
        overview = pool(grey[above // CELL : (above + core.lines) // CELL], SIDE, SIDE)
        tile = Tile(
            band,
            stretch.pixels,
            above,
            cloth_map.usable,
            overview.astype(np.uint8),
            tuple(cloth_map.cuts),
            stitcher.camera_borders,
        )
        return replace(tile, drift=self._drift.measure(grey, detail, cloth_map.usable)) if self._drift else tile


def _joined(gaps: list[Gap]) -> list[Gap]:
    """What neighbouring cameras lose together is one gap, though their offsets stagger it by a few lines."""
    joined: list[Gap] = []
    for gap in gaps:
        for index, left in enumerate(joined):
            stagger = max(abs(left.box.line - gap.box.line), abs(left.box.end_line - gap.box.end_line))
            if left.box.end_x == gap.box.x and stagger <= HALO_LINES and replace(left, box=gap.box) == gap:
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
