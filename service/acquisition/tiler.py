"""Turns strips into tiles."""

from collections.abc import Callable

import numpy as np

from weftscan.drivers.source import Calibration, CameraCalibration, Loss, Strip
from weftscan.kernels.jit import U8
from weftscan.service.acquisition.camera_health import CameraHealth
from weftscan.service.acquisition.piece import Piece
from weftscan.service.acquisition.stitch import Stitcher
from weftscan.service.model import OVERVIEW_PX, Box, Look, Tile
from weftscan.service.patterns.warm_up import warm_up_patterns

CORE_LINES = 256
HALO_LINES = 32
LONGEST_WAIT_LINES = 4096  # a camera this far behind the others is given up on, which bounds memory


def _private(lines: int, width: int) -> U8:
    return np.empty((lines, width), np.uint8)


class Tiler:
    """Shades, aligns and stitches strips, finds the cloth, and cuts the web into tiles of its whole width."""

    def __init__(
        self,
        calibration: Calibration,
        look: Look | None,
        allocate: Callable[[int, int], U8] = _private,
        kept_lines: int = CORE_LINES,
    ) -> None:
        """`kept_lines` is how far `rewind` can go back."""
        self._kept_lines = kept_lines
        self._calibration = calibration
        self._allocate = allocate
        self._look = look
        self._stitcher: Stitcher | None = None
        self._piece = Piece(calibration, look, joins=True, background=None)
        self._first_line = 0  # of the piece: no halo reaches before it
        self._line = 0  # where the next band begins
        self._core_end = 0
        self._in_step = 0  # a line at which a band may end without waiting for the next strip
        self._oldest_line = 0  # that the stitcher still has
        self._file = ""

    @property
    def camera_health(self) -> CameraHealth:
        return self._piece.health

    def push(self, event: Strip | Loss) -> list[Tile]:
        if isinstance(event, Strip) and not event.joins:
            return self._cut_alone(event)
        if self._stitcher is None:
            self._stitcher = Stitcher(self._calibration, event.first_line)
            self._begin(event.first_line)
        self._stitcher.add(event)
        self._stitcher.give_up(event.first_line - LONGEST_WAIT_LINES)
        return self.ready()

    def ready(self) -> list[Tile]:
        """The tiles whose lines have all come."""
        tiles = []
        while self._stitcher and self._core_end + HALO_LINES <= self._stitcher.complete_line:
            tiles.append(self._cut(self._stitcher, self._core_end, HALO_LINES))
        return tiles

    def restart(self, look: Look | None) -> list[Tile]:
        """Cut all the lines that every camera has delivered, then begin afresh."""
        tiles = self._cut_to(self._stitcher, self._stitcher.complete_line) if self._stitcher else []
        self._begin_piece(look, self._line)
        return tiles

    def rewind(self, look: Look | None, line: int) -> int:
        """Begin afresh at an earlier line, or at the oldest that is kept, and return which. Then call `ready`."""
        in_step = self._in_step
        self._begin_piece(look, max(line, self._oldest_line, self._first_line))
        self._in_step = in_step
        return self._line

    def last_strips(self) -> tuple[int, list[Strip]]:
        """Where the next band begins, and each camera's lines from a core before that on, if none is missing."""
        return self._line, self._stitcher.last_strips(self._line - CORE_LINES) if self._stitcher else []

    def resume(self, line: int, strips: list[Strip]) -> None:
        """Go on from another tiler's `last_strips`. Then call `ready`."""
        self._stitcher = Stitcher(self._calibration, strips[0].first_line)
        for strip in strips:
            self._stitcher.add(strip)
        self._begin(line)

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
            pixels[:, :64] = pixels[:, -64:] = 250
            pixels.flags.writeable = writeable
            tiler.push(Strip(0, index * side, pixels))
        warm_up_patterns()

    def _begin_piece(self, look: Look | None, line: int) -> None:
        self._look = look
        self._piece = Piece(self._calibration, look, joins=True, background=self._piece.edge_finder.background)
        self._begin(line)

    def _begin(self, line: int) -> None:
        # Bands end one halo before the end of a strip, so that no tile waits for the next strip.
        lag = -min(0, *(camera.offset_lines for camera in self._calibration.cameras)) % CORE_LINES
        self._first_line = self._line = line
        self._core_end = self._in_step = line + max((CORE_LINES - HALO_LINES - lag) // OVERVIEW_PX, 1) * OVERVIEW_PX

    def _cut_alone(self, strip: Strip) -> list[Tile]:
        lines, width = strip.pixels.shape
        calibration = Calibration(self._calibration.scale, (CameraCalibration(width),))
        stitcher = Stitcher(calibration, strip.first_line)
        stitcher.add(strip)
        self._piece, self._file = Piece(calibration, self._look, joins=False, background=None), strip.file
        self._begin(strip.first_line)
        return self._cut_to(stitcher, strip.first_line + lines)

    def _cut_to(self, stitcher: Stitcher, end_line: int) -> list[Tile]:
        tiles = []
        while self._core_end + HALO_LINES < end_line:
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
        canvas = stitcher.render(area.line, self._allocate(area.lines, area.width))
        tile = self._piece.tile(canvas, area, core, stitcher.arrival(core.line), self._file)
        self._line, self._core_end = end_line, end_line + ((self._in_step - end_line) % CORE_LINES or CORE_LINES)
        self._oldest_line = max(self._oldest_line, end_line - self._kept_lines)
        stitcher.forget(end_line - self._kept_lines)
        return tile
