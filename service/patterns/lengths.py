"""The first metres of teaching cloth at half size. Teaching thins its tiles, but a repeat shows only in a length."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from weftscan.kernels.jit import F32, U8
from weftscan.kernels.shading import CELL, measure_cells
from weftscan.service.model import Tile
from weftscan.service.patterns.repeats import OUTLINE, Recurrence
from weftscan.service.patterns.sheet import logarithms

MOST_PIXELS = 165_000_000  # at half size: six metres of the default line
PLAIN_TILES = 32  # over a metre; cloth that shows no outline in so many has no pattern
LONGEST_LOSS_LINES = 2048  # after more, the cloth is another length


@dataclass(frozen=True, eq=False)
class HalfTile:
    pixels: U8
    grey: F32  # of its cells
    usable: U8
    first_line: int  # of its halo
    core: slice  # of the rows of cells

    @classmethod
    def of(cls, tile: Tile) -> HalfTile:
        rows, columns = tile.usable.shape
        whole = tile.pixels[: rows * CELL, : columns * CELL]
        half = np.asarray(cv2.resize(whole, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
        core = slice(tile.above // CELL, (tile.above + tile.band.lines) // CELL)
        return cls(half, measure_cells(tile.pixels)[0], tile.usable, tile.band.first_line - tile.above, core)

    @property
    def lines(self) -> range:
        """Its own, in the web."""
        return range(self.first_line + self.core.start * CELL, self.first_line + self.core.stop * CELL)


type Length = list[HalfTile]  # of one picture or roll, in order


class Lengths:
    def __init__(self) -> None:
        self.all: list[Length] = []
        self._pixels = 0

    def keep(self, tiles: Iterable[Tile]) -> Iterator[Tile]:
        """Passes the tiles on."""
        for tile in tiles:
            if self._pixels < MOST_PIXELS:
                half = HalfTile.of(tile)
                if not (tile.above and self.all and _follows(half, self.all[-1][-1])):
                    self.all.append([])
                self.all[-1].append(half)
                self._pixels += half.pixels.size
                if len(self.all[0]) == len(self.all[-1]) == PLAIN_TILES and self._is_plain():
                    self.all, self._pixels = [], MOST_PIXELS
            yield tile

    def _is_plain(self) -> bool:
        return Recurrence(stitched(self.all[0], 2000)).contrast < OUTLINE

    @property
    def longest(self) -> Length:
        return max(self.all, key=len)

    @property
    def stacked(self) -> Length:
        """The longest with the pictures after it, which may be consecutive frames."""
        longest = self.longest
        stacked = list(longest)
        for length in self.all[self.all.index(longest) + 1 :]:
            if _follows(length[0], stacked[-1]):
                stacked += length
        return stacked


def _follows(tile: HalfTile, last: HalfTile) -> bool:
    return tile.grey.shape[1] == last.grey.shape[1] and 0 <= tile.lines.start - last.lines.stop <= LONGEST_LOSS_LINES


def stitched(length: Length, most_rows: int) -> F32:
    """The logarithms of its cells' greys. NaN where there is no cloth to inspect."""
    start = length[0].lines.start
    image = np.full((min((length[-1].lines.stop - start) // CELL, most_rows), length[0].grey.shape[1]), np.nan, "f4")
    for tile in length:
        own = np.where(tile.usable[tile.core], logarithms(tile.grey)[tile.core], np.nan)
        part = image[(tile.lines.start - start) // CELL :][: len(own)]
        part[:] = own[: len(part)]
    return image
