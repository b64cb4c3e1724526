"""Decides, from pixels alone, which cells of a tile are cloth to inspect and which cannot be seen."""

from dataclasses import dataclass, field, replace

import numpy as np

from weftscan.kernels.edges import NOISE, Side, bare_ends, find_cut, find_side, peak, profile
from weftscan.kernels.jit import F32, F64, U8
from weftscan.kernels.shading import CELL
from weftscan.service.model import Box, Gap, GapCause, Look

BLACK = 5.0  # grey; even a dark background returns more light than this
SATURATED = 250.0
SAME_SURFACE = 0.2  # the share by which the background's grey may vary
MARGIN = 8  # cells at each end of the view that are taken to show the background
LEAST_DETAIL = 1.5  # grey levels; a surface with less is bare whatever the style
LEAST_SHARE_OF_TAUGHT_DETAIL = 0.25
END_MARGIN = 6  # cells left out at the frayed beginning and end of the cloth
NARROWEST = 4  # cells between the selvedges; the detectors need that much
NARROWING = 2  # cells a band; an edge that comes in faster is torn, and the tear is left in view of the detectors
PATIENCE = 8  # bands after which a narrower cloth is believed


@dataclass
class ClothMap:
    usable: U8
    edges: tuple[int, int] | None = None
    gaps: list[Gap] = field(default_factory=list)
    cuts: list[Box] = field(default_factory=list)


class EdgeFinder:
    """Follows the cloth from tile to tile. `shares` is empty for an image, whose border hides nothing."""

    def __init__(self, look: Look | None, shares: list[tuple[int, int]], background: float | None = None) -> None:
        self.background = background  # its grey, as last seen beside cloth
        self._look = look
        self._shares = shares
        self._sides: list[Side | None] = [None, None]
        self._doubted = [0, 0]
        self._followed = False
        self._tiles = 0

    def find(self, grey: F32, detail: F32, area: Box, missing: list[Box]) -> ClothMap:
        """`area` is the tile with its halo; `missing` are the parts of it that hold no pixels."""
        seen = np.ones(grey.shape, np.uint8)
        for box in missing:
            # One cell more on each side: cloth need not join across a loss.
            top, bottom = (box.line - area.line) // CELL - 1, (box.end_line - area.line) // CELL + 2
            seen[max(top, 0) : bottom, box.x // CELL : -(-box.end_x // CELL)] = 0
        cloth_map = ClothMap(np.zeros_like(seen))
        if not seen.any():
            return cloth_map
        if missing:
            grey, detail = _filled(grey, seen), _filled(detail, seen)
        greys, details = profile(grey), profile(detail)
        sharpest = peak(details)
        for share, cause in self._blind(greys, details + NOISE > 0.35 * (sharpest + NOISE), seen):
            cloth_map.gaps.append(Gap(replace(area, x=share[0], width=share[1] - share[0]), cause))
            seen[:, max(share[0] // CELL - 1, 0) : -(-share[1] // CELL) + 1] = 0
        known = np.flatnonzero(seen.any(axis=0))
        if 0 < len(known) < len(details):
            sharpest = peak(details[known])
        if not len(known) or not self._is_cloth(greys[known], details[known], sharpest):
            if len(known) and self._shares and (hidden := self._hidden_cloth(greys[known])):
                left, right = int(known[0]) * CELL, int(known[-1] + 1) * CELL
                cloth_map.gaps.append(Gap(replace(area, x=left, width=right - left), hidden))
            self._followed = self._followed and bool(cloth_map.gaps or missing)
            return cloth_map
        self._follow(greys, details, known, sharpest)
        left, right = (side.inset if side else 0 for side in self._sides)
        cloth_map.edges = (left * CELL, (len(greys) - right) * CELL if right else area.width)
        first, last = (side.inset + side.selvedge if side else 0 for side in self._sides)
        inner = slice(first, max(len(greys) - last, first))
        cloth_map.usable[:, inner] = seen[:, inner]
        if inner.stop - inner.start < NARROWEST:
            cloth_map.gaps.append(
                Gap(replace(area, x=left * CELL, width=cloth_map.edges[1] - left * CELL), GapCause.TOO_NARROW)
            )
        if not self._mask_cloth_end(grey, detail, inner, cloth_map.usable) and not missing:
            cloth_map.cuts = self._cuts(grey, detail, area)
        cloth_map.gaps += self._out_of_view(area, seen)
        return cloth_map

    def _is_cloth(self, greys: F64, details: F64, sharpest: float) -> bool:
        if self._look is None:
            return sharpest >= LEAST_DETAIL
        sharp = greys[details >= sharpest]
        grey = float(sharp.sum()) / len(sharp)
        return sharpest >= max(LEAST_DETAIL, LEAST_SHARE_OF_TAUGHT_DETAIL * self._look.detail * grey)

    def _hidden_cloth(self, greys: F64) -> str:
        """A view without weave is empty only if it looks like the background. Otherwise, why its cloth is not seen."""
        middle = float(np.median(greys))
        backgrounds = (greys[:MARGIN].mean(), greys[-MARGIN:].mean()) if self.background is None else (self.background,)
        if middle > SATURATED and self.background is not None and self.background < SATURATED - BLACK:
            return GapCause.TOO_MUCH_LIGHT
        return (
            ""
            if any(abs(middle - grey) < SAME_SURFACE * (grey + 2 * BLACK) for grey in backgrounds)
            else GapCause.BLURRED
        )

    def _blind(self, greys: F64, cloth: np.ndarray, seen: U8) -> list[tuple[tuple[int, int], GapCause]]:
        """Cameras that are dark, or that show no cloth where their neighbours or the last tile say there is some."""
        blind = []
        for share in self._shares or [(0, len(greys) * CELL)]:
            low, high = -(-share[0] // CELL), share[1] // CELL
            dark = low < high and not np.count_nonzero(greys[low:high] >= BLACK)
            bare = np.count_nonzero(cloth[low + 1 : high - 1]) < 0.02 * (high - low - 2)
            if not (dark or bare) or not seen[:, low:high].any():
                continue
            if dark:
                blind.append((share, GapCause.NO_LIGHT))
            elif self._expects_cloth(low, high, cloth):
                blind.append(
                    (share, GapCause.SATURATED if greys[low:high].mean() > SATURATED else GapCause.CAMERA_SEES_NO_CLOTH)
                )
        return blind

    def _expects_cloth(self, low: int, high: int, cloth: np.ndarray) -> bool:
        if self._followed:
            left, right = (side.inset if side else 0 for side in self._sides)
            return min(high, len(cloth) - right) - max(low, left) > 4 * NARROWING
        return bool((low >= 4 and cloth[low - 4 : low - 1].all()) or cloth[high + 1 : high + 4].sum() == 3)

    def _follow(self, greys: F64, details: F64, known: np.ndarray, sharpest: float) -> None:
        hidden = (int(known[0]), len(greys) - 1 - int(known[-1]))
        for index, order in enumerate((slice(None), slice(None, None, -1))):
            before = self._sides[index]
            if hidden[index] and self._followed:
                continue
            view = slice(hidden[index], len(greys) - hidden[1 - index])
            side = find_side(greys[order][view], details[order][view], sharpest)
            side = side and side._replace(inset=side.inset + hidden[index])
            if side and before:
                side = side._replace(selvedge=max(side.selvedge, before.selvedge - (self._tiles % 16 == 0)))
            torn = self._followed and side and side.inset > (before.inset if before else 0) + NARROWING
            self._doubted[index] = self._doubted[index] + 1 if torn else 0
            if not 0 < self._doubted[index] <= PATIENCE:
                self._sides[index] = side
        self.background = next((side.background[0] for side in self._sides if side), self.background)
        self._followed = self._followed or not any(hidden)
        self._tiles += 1

    def _mask_cloth_end(self, grey: F32, detail: F32, inner: slice, usable: U8) -> bool:
        """Leave out the bare rows before the cloth's beginning or after its end; say whether there were any."""
        side = self._sides[0] or self._sides[1]
        if side is None or inner.start == inner.stop:
            return False
        before, after = bare_ends(grey, detail, inner.start, inner.stop, side.background)
        if before:
            usable[: before + END_MARGIN] = 0
        if after:
            usable[max(len(usable) - after - END_MARGIN, 0) :] = 0
        return bool(before or after)

    def _cuts(self, grey: F32, detail: F32, area: Box) -> list[Box]:
        cuts = []
        for side, right in zip(self._sides, (False, True), strict=True):
            top, bottom, depth = find_cut(grey, detail, *side, right) if side else (0, 0, 0)
            if side and top < bottom:
                x = grey.shape[1] - side.inset - depth if right else side.inset
                cuts.append(Box(x * CELL, area.line + top * CELL, depth * CELL, (bottom - top) * CELL))
        return cuts

    def _out_of_view(self, area: Box, seen: U8) -> list[Gap]:
        """How much cloth lies beyond the outer cameras cannot be known, so a token width stands for it."""
        if not self._shares or all(self._sides):
            return []
        width = max(CELL, area.width // 100)
        rims = zip(self._sides, (0, -1), (0, area.width - width), strict=True)
        return [
            Gap(replace(area, x=x, width=width), GapCause.OUT_OF_VIEW)
            for side, column, x in rims
            if side is None and seen[:, column].any()
        ]


def _filled(cells: F32, seen: U8) -> F32:
    """Unseen cells take the mean of the seen ones in their column."""
    means = (cells * seen).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    return np.asarray(np.where(seen, cells, means), np.float32)
