"""Finds what lies between the edges and is neither this cloth nor the background."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from weftscan.drivers.source import Scale
from weftscan.kernels.filters import pool
from weftscan.kernels.jit import F32
from weftscan.kernels.scoring import middle
from weftscan.kernels.shading import CELL
from weftscan.service.acquisition.background import BLACK
from weftscan.service.acquisition.cloth_edges import ClothMap
from weftscan.service.model import OVERVIEW_PX, Box, GapCause, Look

SIDE = OVERVIEW_PX // CELL  # of a block, in cells
NOISE = 0.5  # grey levels of detail; added to both sides of a ratio, for cloth that shows next to none
GREY_FLOOR = 4.0

# As shares of what was taught. Cloth that varied more than USUAL_SPREAD in teaching gets wider limits.
TOO_DIM, TOO_BRIGHT = 0.4, 1.9
NO_WEAVE = 0.4
USUAL_SPREAD = 0.7
FLATTEST_LOT = 0.5  # lots differ, so sharpness is judged against the roll's own best, down to this
SATURATED = 250.0

# A patch is a gap, and no longer a mark on the cloth, once it is this wide and this long. Either way round will do.
GAP_MM = (20.0, 100.0)
LEAST_MARK_BLOCKS = 2  # a side


@dataclass(frozen=True)
class Blocks:
    """A tile's cloth in blocks of OVERVIEW_PX, as shares of what was taught at that place across the view."""

    light: F32
    sharpness: F32
    valid: np.ndarray  # all of the block is between the selvedges, seen and not bare
    grey: F32  # of the cells, in grey levels


@dataclass
class Blindness:
    gaps: list[tuple[int, int, GapCause]] = field(default_factory=list)  # first and end column, in px
    marks: list[Box] = field(default_factory=list)  # in the tile's own pixels


def across(values: tuple[float, ...], count: int) -> F32:
    """A profile from one side of the view to the other, at this many places."""
    places = (np.arange(count) + 0.5) / count * len(values) - 0.5
    return np.asarray(np.interp(places, np.arange(len(values)), values), np.float32)


def coarse_detail(grey: F32) -> float:
    """`measure_cells`' detail, of the cells' greys themselves and as a share of them."""
    twists = np.abs(np.diff(np.diff(grey, axis=0), axis=1))
    return float(np.median(twists) / (grey.mean() + GREY_FLOOR)) if twists.size else 0.0


def valid_blocks(cloth: ClothMap) -> np.ndarray:
    cells = np.zeros(cloth.seen.shape, np.float32)
    cells[:, cloth.inner] = cloth.seen[:, cloth.inner] - cloth.bare[:, cloth.inner]
    return np.asarray(pool(cells, SIDE, SIDE) == 1)


class WeaveCheck:
    """Follows one unbroken piece of web. With no style, only darkness can be told."""

    def __init__(self, look: Look | None, scale: Scale, view_px: int) -> None:
        self._look, self._scale = look, scale
        columns = -(-(view_px // CELL) // SIDE)
        self._lengths = np.zeros(columns, np.float32)  # in mm, of the blind stretch that has reached each column
        self._first = True
        self._best = FLATTEST_LOT
        if look:
            fits = look.fits(view_px)
            self._greys = look.grey * across(look.lights if fits else (1.0,), columns)
            self._details = look.detail * across(look.details if fits else (1.0,), columns)
            self._slack = min(look.least_detail * (1 if fits else min(look.details)) / USUAL_SPREAD, 1)
            dimmest, brightest = look.light_range
            self.light_limits = TOO_DIM * min(dimmest / USUAL_SPREAD, 1), TOO_BRIGHT * max(brightest * USUAL_SPREAD, 1)

    @property
    def usual_sharpness(self) -> float:
        """The least that good cloth of this roll keeps to, as a share of what was taught."""
        return self._best * self._slack

    @property
    def weave(self) -> float:
        """See `Tile.weave`."""
        return NO_WEAVE * self.usual_sharpness * float(self._details.min()) if self._look else 0.0

    def measure(self, block_grey: F32, block_detail: F32, grey: F32, cloth: ClothMap) -> Blocks:
        valid = valid_blocks(cloth)
        if self._look is None:
            return Blocks(block_grey, block_detail, valid, grey)
        sharpness = (block_detail + NOISE) / (self._details * (block_grey + GREY_FLOOR) + NOISE)
        if self._best < 1 and (values := sharpness[valid]).size:
            self._best = min(max(self._best, middle(values)), 1)
        return Blocks(block_grey / self._greys, sharpness, valid, grey)

    def check(self, blocks: Blocks, core_lines: int) -> Blindness:
        if self._look:
            dim, bright = self.light_limits
            blind = (
                (blocks.sharpness < NO_WEAVE * self.usual_sharpness) | (blocks.light < dim) | (blocks.light > bright)
            )
        else:
            blind = blocks.light < BLACK
        blind &= blocks.valid
        found, before, first = Blindness(), self._lengths, self._first
        self._lengths, self._first = np.zeros_like(before), False
        if not blind.any():
            return found
        spread = cv2.dilate(blind.view(np.uint8), np.ones((1, 3), np.uint8))
        count, labels = cv2.connectedComponents(spread)
        for label in range(1, count):
            own = blind & (labels == label)
            rows, columns = np.flatnonzero(own.any(axis=1)), np.flatnonzero(own.any(axis=0))
            top, bottom, left, right = int(rows[0]), int(rows[-1]) + 1, int(columns[0]), int(columns[-1]) + 1
            box = Box(left * OVERVIEW_PX, top * OVERVIEW_PX, (right - left) * OVERVIEW_PX, (bottom - top) * OVERVIEW_PX)
            solid = own[:, left:right].sum(axis=0) >= 0.75 * blocks.valid[:, left:right].sum(axis=0).clip(1)
            width_mm = int(solid.sum()) * OVERVIEW_PX * self._scale.mm_per_px
            # What was there from the start may have begun any time before.
            earlier_mm = np.inf if first else float(before[left:right].max()) * (top == 0)
            length_mm = earlier_mm + min(box.lines, core_lines) * self._scale.mm_per_line
            least, most = GAP_MM
            if (width_mm >= least and max(width_mm, length_mm) >= most) or (
                top == 0 and earlier_mm == np.inf and not first
            ):
                length_mm = np.inf
                found.gaps.append((box.x, box.end_x, self.cause(blocks, own)))
            elif cv2.erode(own.view(np.uint8), np.ones((LEAST_MARK_BLOCKS,) * 2, np.uint8), borderValue=0).any():
                found.marks.append(box)
            if bottom == len(blind) and width_mm >= least:
                self._lengths[left:right] = length_mm
        return found

    def cause(self, blocks: Blocks, own: np.ndarray) -> GapCause:
        """Why these blocks cannot be inspected."""
        rows, columns = np.nonzero(own)
        cells = blocks.grey[
            rows.min() * SIDE : (rows.max() + 1) * SIDE, columns.min() * SIDE : (columns.max() + 1) * SIDE
        ]
        grey, light, sharpness = (float(np.median(each)) for each in (cells, blocks.light[own], blocks.sharpness[own]))
        if grey < BLACK or self._look is None:
            return GapCause.NO_LIGHT
        if grey > SATURATED:
            return GapCause.SATURATED
        if not USUAL_SPREAD < light < 1 / USUAL_SPREAD:
            return GapCause.TOO_LITTLE_LIGHT if light < 1 else GapCause.TOO_MUCH_LIGHT
        # A blur takes fine detail first, and adds none of any size. Other cloth need do neither.
        coarse = coarse_detail(cells) / self._look.coarse_detail if self._look.coarse_detail else 1.0
        other = coarse > 1 / USUAL_SPREAD or sharpness > max(NO_WEAVE / 2, USUAL_SPREAD * coarse)
        return GapCause.OTHER_CLOTH if other else GapCause.BLURRED
