"""A pattern made ready for use: its tones at three sizes, and the arithmetic of places in a repeat."""

from functools import cached_property, lru_cache

import cv2
import numpy as np

from weftscan.kernels.alignment import BLOCK, STRIDE
from weftscan.kernels.jit import F32, F64, U8
from weftscan.kernels.shading import CELL
from weftscan.kernels.tones import PIECE, lay
from weftscan.service.model import Pattern

BLOCK_PX, PIECE_PX = BLOCK * CELL, 2 * PIECE
MARGIN_PX = 80  # of the neighbouring repeats round the tones: half a block, and the reach of filters
BROAD_SIGMA = 1.4  # in cells, of the blur through which outlines are caught from further off
PLAIN_GREY = 120.0  # of cloth with its pattern divided out, under the light that it was taught in
MOST_SEARCH_CELLS = 100_000  # a larger repeat is searched at half the size
WIDEST_SEED_PX, LONGEST_SEED_PX = 768, 320


def logarithms(grey: F32) -> F32:
    return np.asarray(cv2.log(np.maximum(grey, np.float32(1))), np.float32)


def middles(rows: int, columns: int, side: int = BLOCK_PX) -> F64:
    """(rows, columns, 2): x and y of the middle of each square of a grid."""
    places = np.empty((rows, columns, 2))
    places[..., 0], places[..., 1] = (np.arange(columns) + 0.5) * side, (np.arange(rows)[:, None] + 0.5) * side
    return places


def piece_places(offsets: np.ndarray) -> F64:
    """The place in the pattern of the first corner of each piece, from the offsets of the blocks."""
    padded = np.pad(offsets, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
    pieces = cv2.resize(padded, None, fx=2, fy=2)[2:-2, 2:-2]
    return np.asarray(pieces + middles(len(pieces), pieces.shape[1], PIECE_PX) - PIECE_PX / 2)


class Lattice:
    """The shifts that leave a pattern as it is."""

    def __init__(self, shifts: np.ndarray, kinds: tuple[str, str]) -> None:
        self.shifts, self.kinds = np.array(shifts, float), kinds
        self.inverse = np.linalg.inv(self.shifts)
        self.striped = np.array([kind == "stripes" for kind in kinds])
        corners = np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) @ self.shifts
        self.origin, self.size = corners.min(axis=0) - MARGIN_PX, np.ptp(corners, axis=0)

    def reduced(self, places: F64) -> F64:
        """The same places, within the first repeat."""
        return np.asarray(places - np.floor(places @ self.inverse) @ self.shifts)

    def whole(self, moves: F64) -> F64:
        """The whole repeats that are nearest to these moves."""
        return np.asarray(np.round(moves @ self.inverse) * ~self.striped @ self.shifts)

    def shortest(self, moves: F64) -> F64:
        """The least moves that look the same as these."""
        repeats = moves @ self.inverse
        return np.asarray((repeats - np.round(repeats)) * ~self.striped @ self.shifts)


class Sheet:
    def __init__(self, pattern: Pattern) -> None:
        self.pattern, self.lattice = pattern, Lattice(np.array(pattern.shifts), pattern.kinds)
        greys = np.exp(np.arange(256, dtype=np.float32) * np.float32(pattern.tone_step))
        means = cv2.log(cv2.blur(cv2.LUT(pattern.tones, greys), (STRIDE, STRIDE)))
        self.cells: U8 = np.asarray(cv2.convertScaleAbs(means, alpha=1 / pattern.tone_step))  # a cell's, at each pixel
        self.mean_tone = float(self.cells[::STRIDE, ::STRIDE].mean())

    @cached_property
    def broad(self) -> U8:
        return np.asarray(cv2.GaussianBlur(self.cells, (6 * STRIDE + 1,) * 2, BROAD_SIGMA * STRIDE), np.uint8)

    def scale(self, contrast: float) -> tuple[float, float]:
        """The logarithm of a tone's grey is the first times the tone, plus the second."""
        step = self.pattern.tone_step
        return contrast * step, self.pattern.darkest + (1 - contrast) * step * self.mean_tone

    def block_corners(self, offsets: np.ndarray, first_column: int = 0) -> F64:
        """Where in `cells` the first cell of each block lies."""
        places = offsets + middles(*offsets.shape[:2]) + (first_column * BLOCK_PX, 0)
        return np.asarray((self.lattice.reduced(places) - self.lattice.origin - (BLOCK_PX - CELL) / 2) / 2)

    def laid(self, offsets: np.ndarray) -> U8:
        """The tones that a tile should have, at half size."""
        return lay(self.pattern.tones, (self.lattice.reduced(piece_places(offsets)) - self.lattice.origin) / 2)

    @cached_property
    def searched(self) -> tuple[F32, int]:
        """Logarithms of grey from place (0, 0) on, over a repeat and room for a seed, and the pixels to each."""
        width, lines = self.lattice.size + np.array([WIDEST_SEED_PX, LONGEST_SEED_PX])
        side = CELL if width * lines / CELL**2 <= MOST_SEARCH_CELLS else 2 * CELL
        places = self.lattice.reduced(middles(int(lines // CELL) + 4, int(width // CELL) + 4, CELL))
        x, y = np.rint((places - self.lattice.origin) / 2).astype(np.intp).transpose(2, 0, 1)
        step, first = self.scale(1)
        return shrunk(self.cells[y, x] * np.float32(step) + np.float32(first), side // CELL), side


@lru_cache(maxsize=2)
def sheet_of(pattern: Pattern) -> Sheet:
    """Each picture of a folder is a piece of its own, and a large sheet takes a while to make."""
    return Sheet(pattern)


def shrunk(image: F32, times: int) -> F32:
    lines, width = len(image) // times, image.shape[1] // times
    whole = image[: lines * times, : width * times]
    return np.asarray(cv2.resize(whole, (width, lines), interpolation=cv2.INTER_AREA), np.float32)
