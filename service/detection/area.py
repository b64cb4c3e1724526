"""The rectangles of cloth that detectors work on, and the form of their answers."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from weftscan.kernels.filters import GREY_ONE, halve, pool
from weftscan.kernels.jit import F32, I32, U8, U16
from weftscan.kernels.mcderf import PATCH_CELLS
from weftscan.kernels.scoring import local_level
from weftscan.kernels.shading import CELL
from weftscan.service.model import Band, Box, Tile

PATCH = CELL * PATCH_CELLS
LEVEL_BLOCK_PX = 64

Mask = np.ndarray  # of an area's cells


@dataclass(frozen=True, eq=False)
class Area:
    """A rectangle of unbroken cloth in a tile, in the tile's own pixels. Its width is whole patches."""

    tile: Tile
    box: Box

    @property
    def lines(self) -> U8:
        """Its rows at the tile's full width, which kernels want because they are contiguous."""
        return self.tile.pixels[self.box.line : self.box.end_line]

    @property
    def pixels(self) -> U8:
        return self.lines[:, self.box.x : self.box.end_x]

    @property
    def first_line(self) -> int:
        """In the web."""
        return self.tile.band.first_line - self.tile.above + self.box.line

    @property
    def core(self) -> tuple[int, int]:
        """The lines that the tile owns, counted from the area's first."""
        first = self.tile.above - self.box.line
        return max(first, 0), min(first + self.tile.band.lines, self.box.lines)

    @property
    def cells(self) -> tuple[int, int]:
        return self.box.lines // CELL, self.box.width // CELL

    @cached_property
    def pyramid(self) -> list[U16]:
        """Its grey, in fixed point, at a half, a quarter and so on to a 16th of its size.

        Level 2 has one value a cell.
        """
        levels = [halve(self.lines, self.box.x, self.box.width)]
        while len(levels) < 4:
            levels.append(halve(levels[-1], 0, levels[-1].shape[1]))
        return levels

    @cached_property
    def greys(self) -> F32:
        """The mean of each column of the pyramid's top."""
        return np.asarray(pool(self.pyramid[3], len(self.pyramid[3]), 1)[0], np.float32)

    @cached_property
    def halved(self) -> Area:
        """The same cloth at half the size, for a coarse weave. Positions in it are half those here."""
        pixels = (self.pyramid[0] // GREY_ONE).astype(np.uint8)
        first, end = (line // 2 for line in self.core)
        band = Band(0, max(end - first, 1), pixels.shape[1], None)
        borders = tuple((x - self.box.x) // 2 for x in self.tile.camera_borders)
        tile = Tile(band, pixels, first, pixels[:0], pixels[:0], camera_borders=borders)
        return Area(tile, Box(0, 0, pixels.shape[1] // PATCH * PATCH, len(pixels) // CELL * CELL))


def areas(tile: Tile) -> Iterator[Area]:
    """The rectangles of usable cloth that hold some of the tile's core."""
    usable = tile.usable
    if not usable.size:
        return
    changes = (np.flatnonzero((usable[:, 1:] != usable[:, :-1]).any(axis=0)) + 1).tolist()
    for left, right in zip([0, *changes], [*changes, usable.shape[1]], strict=True):
        column = [0, *usable[:, left].tolist(), 0]
        steps = [row for row in range(len(usable) + 1) if column[row] != column[row + 1]]
        for top, bottom in zip(steps[::2], steps[1::2], strict=True):
            box = Box(left * CELL, top * CELL, (right - left) * CELL // PATCH * PATCH, (bottom - top) * CELL)
            area = Area(tile, box)
            if min(box.width, box.lines) >= 2 * PATCH and area.core[0] < area.core[1]:
                yield area


def whole_tile(pixels: U8) -> Tile:
    """A piece that is cloth from border to border, as a tile."""
    lines, width = pixels.shape
    usable = np.ones((lines // CELL, width // CELL), np.uint8)
    return Tile(Band(0, lines, width, (0, width)), np.array(pixels, order="C"), 0, usable, usable[:0])


@dataclass(frozen=True, eq=False)
class Axis:
    """Equal steps along one side of an area. The last is pushed back so as not to stick out."""

    size: int  # px
    starts: I32  # px
    spans: I32  # (2, steps): the first and the end cell

    def doubled(self) -> Axis:
        return Axis(2 * self.size, 2 * self.starts, 2 * self.spans)


@lru_cache(maxsize=512)
def axis(first: int, count: int, size: int, limit: int) -> Axis:
    starts = np.minimum(first + size * np.arange(count), limit - size).astype(np.int32)
    middle = starts + CELL // 2
    return Axis(size, starts, np.clip([middle // CELL, (middle + size) // CELL], 0, limit // CELL).astype(np.int32))


@dataclass(frozen=True, eq=False)
class Response:
    """One channel on one area."""

    channel: str
    values: F32  # (rows, columns)
    level: F32 | None  # of ordinary cloth, for each column; None if the values need none
    rows: Axis
    columns: Axis


def level_of(magnitudes: F32, rows: Axis, columns: Axis) -> F32:
    along = max(LEVEL_BLOCK_PX // rows.size, 1)
    across = 1 << max((LEVEL_BLOCK_PX // columns.size).bit_length() - 1, 0)
    return local_level(pool(magnitudes, along, across), across, magnitudes.shape[1])
