"""Where the cloth is in a tile. An edge is where the known background begins, and nothing else is."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile

import numpy as np

from weftscan.drivers.source import Calibration, Surface
from weftscan.kernels.edges import USUAL_SELVEDGE, bare_cells, cloth_runs, find_step, peak, profile, selvedge_width
from weftscan.kernels.jit import F32, F64, U8
from weftscan.kernels.shading import CELL
from weftscan.service.acquisition import background
from weftscan.service.acquisition.edge_tracker import EdgeTracker
from weftscan.service.model import Box, Look, width_tolerance_px

LEAST_DETAIL = 1.5  # grey levels; a surface with less is bare whatever the style
WOVEN = 0.2  # of the sharpest columns' detail; those with less are left out of what the cloth is like
DIRT_SHARE, WIDEST_DIRT = 0.35, 16  # of the way from the background's grey to the cloth's, and cells
LEAST_RUN = 4  # cells; anything narrower beside the cloth is fringe or dirt
FRAME_DETAIL = 0.5  # of the cloth's; a smoother thing that lies apart from it is part of the machine
OUTER_ROWS = 0.2  # the share of a tile's rows that must reach a column, for the edge to lie there
FRINGE = 2  # cells by which a ragged edge may reach beyond its middle
MEASURED = 32  # cells of background beside an edge that stand for it
SEAM_SHADE = 0.25  # rows that differ from the others by this share, all across, may be where other cloth begins
SEAM_CELLS = 6  # rows that are averaged for that, so that the bars of a pattern cancel
NOTHING = (1.0, 0.0, 0.0)  # limits that no cell is within
LEFT, RIGHT = 0, 1
INWARD = (slice(None), slice(None, None, -1))  # each side's order of columns


@dataclass
class ClothMap:
    """Arrays have a value for each cell of the tile."""

    seen: U8  # 1 where a camera delivered pixels
    bare: U8  # 1 where they show the background
    insets: tuple[int, int] | None = None  # cells from each side of the view to the cloth; None if there is none
    selvedges: tuple[int, int] = (0, 0)  # cells; 0 where the edge is not in view
    background: tuple[Surface, Surface] | None = None  # beside each edge, if it is distinct from the cloth
    whole: bool = True
    barred: bool = False
    doubted: list[Box] = field(default_factory=list)  # earlier lines, taken for background, that now seem not to be

    @property
    def inner(self) -> slice:
        """The columns between the selvedges."""
        if self.insets is None:
            return slice(0, 0)
        first, last = (inset + selvedge for inset, selvedge in zip(self.insets, self.selvedges, strict=True))
        return slice(first, max(self.seen.shape[1] - last, first))


class EdgeFinder:
    """Follows one unbroken piece of web from tile to tile."""

    def __init__(self, look: Look | None, calibration: Calibration, last_seen: Surface | None = None) -> None:
        self._look, self._calibration = look, calibration
        known = last_seen or (look.background if look else None) or calibration.background
        self._surfaces = [known, known]
        self._tracker = EdgeTracker(calibration.scale)
        self._selvedges = [0, 0]
        self._tiles = 0  # with cloth
        self._distinct = True
        self._beginning = True  # the cloth has yet to fill its width
        self._guessed: tuple[Surface, Box] | None = None

    @property
    def background(self) -> Surface | None:
        """As last seen beside cloth."""
        return self._surfaces[LEFT] or self._surfaces[RIGHT]

    def find(
        self,
        grey: F32,
        detail: F32,
        area: Box,
        missing: list[Box],
        joins: bool,
        without_pattern: Callable[[U8], F32] | None = None,
    ) -> ClothMap:
        """`area` is the tile with its halo; `missing` are the parts of it that hold no pixels.

        If there is cloth, `without_pattern` is called once with its cells, and gives the greys to seek a seam in.
        """
        seen = np.ones(grey.shape, np.uint8)
        for box in missing:
            # One cell more on each side: cloth need not join across a loss.
            top, bottom = (box.line - area.line) // CELL - 1, (box.end_line - area.line) // CELL + 2
            seen[max(top, 0) : bottom, box.x // CELL : -(-box.end_x // CELL)] = 0
        known = np.flatnonzero(seen.any(axis=0)) if missing or not len(seen) else np.arange(grey.shape[1])
        if not len(known):
            self._tracker.follow([None, None], grey.shape[1], afresh=False)
            return ClothMap(seen, seen)
        hidden = int(known[0]), grey.shape[1] - 1 - int(known[-1])
        bare, counts, insets = self._by_background(grey, detail, seen)
        if insets is None:
            self._beginning = True
            return ClothMap(seen, bare)
        cloth = seen - bare
        rows = cloth[:, insets[LEFT] : grey.shape[1] - insets[RIGHT] : 4].sum(axis=1, dtype=np.int32)
        full = np.flatnonzero(2 * rows >= rows.max())
        if missing:
            grey, detail = _filled(grey, seen), _filled(detail, seen)
        greys, details = (profile(cells if len(full) == len(cells) else cells[full]) for cells in (grey, detail))
        if self._is_empty(grey, detail, details[known], area, joins):
            return ClothMap(seen, seen)
        if self._guessed and not self.background and self._confirms(self._guessed[0], grey, detail, seen):
            return self.find(grey, detail, area, missing, joins, without_pattern)
        lost = [side for side in (LEFT, RIGHT) if not hidden[side] and not (self._tiles and insets[side])]
        if lost and (steps := self._adopt_margins(grey, detail, greys, details, lost, insets, hidden)):
            bare, counts, found = self._by_background(grey, detail, seen)
            insets = [
                steps.get(side, inset) if not self._distinct else inset for side, inset in enumerate(found or insets)
            ]
        insets = [self._past_dirt(side, inset, greys) for side, inset in enumerate(insets)]
        plain = without_pattern(self._between_selvedges(seen - bare, insets)) if without_pattern else grey
        seam = self._has_seam(plain, insets, full)
        if seam and self._distinct:  # the narrower of the two pieces counts
            insets = [
                inset and inset + int(np.argmax(counts[way][inset:] >= 0.97 * counts.max()))
                for inset, way in zip(insets, INWARD, strict=True)
            ]
        measured = [None if hidden[side] else insets[side] for side in (LEFT, RIGHT)]
        left, right = self._tracker.follow(measured, grey.shape[1], afresh=seam or self._beginning)
        for side, inset in enumerate(insets):
            if inset and not hidden[side] and inset == (left, right)[side]:
                self._measure_side(side, inset, grey, detail, greys, details, seen)
        self._tiles += 1
        return ClothMap(
            seen,
            bare,
            (left, right),
            (self._selvedges[LEFT] * bool(left), self._selvedges[RIGHT] * bool(right)),
            self._both_surfaces(),
            self._has_begun(bare[0, left : grey.shape[1] - right]),
            seam,
            self._doubted(),
        )

    def _between_selvedges(self, cloth: U8, insets: list[int]) -> U8:
        for inset, selvedge, way in zip(insets, self._selvedges, INWARD, strict=True):
            cloth[:, way][:, : inset and inset + (selvedge or USUAL_SELVEDGE)] = 0
        return cloth

    def _both_surfaces(self) -> tuple[Surface, Surface] | None:
        known = self.background
        return (self._surfaces[LEFT] or known, self._surfaces[RIGHT] or known) if known and self._distinct else None

    def _by_background(self, grey: F32, detail: F32, seen: U8) -> tuple[U8, F32, list[int] | None]:
        """The bare cells, the number of others in each column, and the cloth's insets if there is any."""
        columns, surfaces = grey.shape[1], self._both_surfaces()
        left, right = (background.limits(each) for each in surfaces) if surfaces else (NOTHING, NOTHING)
        bare, sums = bare_cells(grey, detail, seen, left, right)
        counts, details = sums[0], sums[1]
        if not seen.all():  # a column that lost lines is judged by those that it has
            shares = np.maximum(seen.mean(axis=0, dtype=np.float32), np.float32(1e-3))
            counts, details = counts / shares, details / shares
        most = float(counts.max())
        solid = cloth_runs(counts, details, max(OUTER_ROWS * most, 1.0)).tolist()
        runs = [(int(first), int(end), detail) for first, end, detail in solid if end - first >= LEAST_RUN]
        if not runs:
            return bare, counts, None
        widest = max(runs, key=lambda run: run[1] - run[0])
        runs = [run for run in runs if run[2] >= FRAME_DETAIL * widest[2] or run[1] - run[0] > columns // 10]
        insets = [runs[0][0], columns - runs[-1][1]]
        for side, way in enumerate(INWARD):
            beside = counts[way][insets[side] :][:FRINGE].tolist()
            insets[side] += len(list(takewhile(lambda count: 2 * count < most, beside))) * bool(insets[side])
        return bare, counts, insets

    def _past_dirt(self, side: int, inset: int, greys: F64) -> int:
        """Dirt and shadow on the background beside an edge are nearer its grey than the cloth's."""
        surface, beside = self._surfaces[side], greys[INWARD[side]][inset:][: 2 * WIDEST_DIRT]
        if not (inset and surface and self._distinct) or len(beside) < 2 * WIDEST_DIRT:
            return inset
        apart = [abs(grey - surface.grey) for grey in beside.tolist()]
        least = DIRT_SHARE * sum(apart[WIDEST_DIRT:]) / WIDEST_DIRT
        return inset + next((cell for cell in range(WIDEST_DIRT) if apart[cell] >= least), 0)

    def _is_empty(self, grey: F32, detail: F32, details: F64, area: Box, joins: bool) -> bool:
        """With no background known, an even view before any cloth is taken for it, until the margins show better."""
        if self.background or self._tiles or (self._look and not joins):
            return False
        surface = background.measure_surface(grey, detail)
        least = max(LEAST_DETAIL, background.BARE * self._look.detail * surface.grey if self._look else 0)
        if max(peak(details), float(detail.mean(axis=1).max())) >= least or surface.grey < background.BLACK:
            return False
        self._guessed = surface, area.union(self._guessed[1]) if self._guessed else area
        return True

    def _confirms(self, guess: Surface, grey: F32, detail: F32, seen: U8) -> bool:
        """Adopt what filled the view before the cloth came, if it also lies beside the cloth."""
        self._surfaces = [guess, guess]
        if not any(self._by_background(grey, detail, seen)[2] or ()):
            self._surfaces = [None, None]
        return self.background is not None

    def _doubted(self) -> list[Box]:
        guessed, self._guessed = self._guessed, None
        if guessed is None or (self.background and background.same_surface(self.background, guessed[0])):
            return []
        return [guessed[1]]

    def _adopt_margins(
        self,
        grey: F32,
        detail: F32,
        greys: F64,
        details: F64,
        sides: list[int],
        insets: list[int],
        hidden: tuple[int, int],
    ) -> dict[int, int]:
        """Take a margin beyond an abrupt step for the background, unless it may be cloth that cannot be seen."""
        columns, sharpest = len(greys), peak(details[hidden[LEFT] : len(details) - hidden[RIGHT]])
        steps = {side: find_step(greys[INWARD[side]].copy(), details[INWARD[side]].copy(), sharpest) for side in sides}
        left, right = (steps.get(side) or insets[side] or hidden[side] for side in (LEFT, RIGHT))
        if left + right >= columns:
            return {}
        woven = left + np.flatnonzero(details[left : columns - right] >= WOVEN * peak(details[left : columns - right]))
        cloth = background.measure_surface(greys[woven].astype(np.float32), details[woven].astype(np.float32))
        adopted: dict[int, int] = {}
        for side, step in sorted(steps.items(), key=lambda item: item[1]):
            if not step:
                continue
            margin = background.measure_surface(
                *(cells[:, INWARD[side]][:, : max(step - 1, 1)] for cells in (grey, detail))
            )
            if background.could_be_background(margin, cloth) and self._may_adopt(
                margin, cloth, side, step, (left, right), adopted
            ):
                self._surfaces[side], adopted[side] = margin, step
        for side in adopted:
            if not insets[1 - side] and 1 - side not in adopted:
                self._surfaces[1 - side] = None
        if adopted or not self._tiles:
            self._distinct = all(background.is_distinct(each, cloth) for each in self._surfaces if each)
        return adopted

    def _may_adopt(
        self, margin: Surface, cloth: Surface, side: int, step: int, insets: tuple[int, int], adopted: dict[int, int]
    ) -> bool:
        look, view_px, calibrated = self._look, self._calibration.width_px, self._calibration.calibrated
        if any(known and background.same_surface(known, margin) for known in self._surfaces):
            return True
        if look and look.cloth_px and all(insets):
            tolerance = width_tolerance_px(look.cloth_px, self._calibration.scale.mm_per_px)
            return view_px - sum(insets) * CELL >= look.cloth_px - tolerance
        if self._tiles:  # in mid-roll, only where the edge was or has just come into view
            return step * CELL <= self._tracker.insets[side] * CELL + background.NEAR_SHARE * view_px / 2
        if look is None:
            return True
        if calibrated and not look.fits(view_px) and (adopted or self.background):
            return False  # under an even light, the background is the same on both sides
        dark = margin.grey < background.DARK_SHARE * cloth.grey
        return background.is_expected(look, side, step * CELL, view_px, dark, calibrated)

    def _measure_side(self, side: int, inset: int, grey: F32, detail: F32, greys: F64, details: F64, seen: U8) -> None:
        """The selvedge's width, and the background as it slowly changes with the light."""
        way = INWARD[side]
        width = selvedge_width(greys[way][inset:].copy(), details[way][inset:].copy())
        if self._look and self._look.pattern:  # which may hide where the selvedge ends
            width = max(width, USUAL_SELVEDGE)
        self._selvedges[side] = max(width, self._selvedges[side] - (self._tiles % 16 == 0))
        beside = slice(max(inset - FRINGE - MEASURED, 0), max(inset - 2 * FRINGE, 0))
        if self._tiles % 4 == 0 and self._distinct and beside.stop and seen[:, way][:, beside].all():
            margin, known = (
                background.measure_surface(grey[:, way][:, beside], detail[:, way][:, beside]),
                self._surfaces[side],
            )
            if known is None or background.same_surface(known, margin):
                self._surfaces[side] = margin

    def _has_seam(self, grey: F32, insets: list[int], full: np.ndarray) -> bool:
        rows = np.sort(grey[:, insets[LEFT] : grey.shape[1] - insets[RIGHT] : 16], axis=1)
        if len(full) < max(len(grey), SEAM_CELLS) or not rows.size:
            return False
        shades = np.sort(np.convolve(rows[:, rows.shape[1] // 2], np.ones(SEAM_CELLS), "valid"))
        middle, extremes = shades[len(shades) // 2], shades[[0, -1]]
        return bool(np.abs(extremes - middle).max() > SEAM_SHADE * middle)

    def _has_begun(self, first_row: U8) -> bool:
        """Whether a head that is cut at a slant has passed."""
        missing = int(np.count_nonzero(first_row))
        self._beginning = self._beginning and missing > (LEAST_RUN if self._tiles > 1 else len(first_row) // 4)
        return not self._beginning


def _filled(cells: F32, seen: U8) -> F32:
    """Unseen cells take the mean of the seen ones in their column."""
    means = (cells * seen).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    return np.asarray(np.where(seen, cells, means), np.float32)
