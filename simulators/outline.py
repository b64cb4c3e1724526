"""Where there is cloth: between its two edges, from its head to its tail, less what has torn away."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from weftscan.errors import InputError
from weftscan.simulators.distortion import Distortion, Floats, Waves
from weftscan.simulators.spec import MM_PER_PX, ClothEnd, RollSpec, TornEdge
from weftscan.simulators.weave import Light

CLOTH_SHARE = 0.9  # of the view
BLOCK_PX = 256  # a window is cut in blocks this wide, so that only those on a cut are worked out pixel by pixel
PROBE_PX = 16
SURE_PX = 64  # a probe this far from a cut speaks for its neighbours, even with the longest lines and raggedest cut


def cloth_px(spec: RollSpec, view_px: int) -> float:
    return spec.width_mm / MM_PER_PX if spec.width_mm else CLOTH_SHARE * view_px


@dataclass(frozen=True)
class Torn:
    """A strip that is missing from one edge. It starts at `v` and widens to `depth_px` over `over_px`."""

    edge_u: float
    inward: int
    v: float
    depth_px: float
    over_px: float

    def clearance(self, u: Floats, v: Floats) -> Floats:
        inset, run = self.inward * (u - self.edge_u), v - self.v
        slope = (inset * self.over_px - run * self.depth_px) / math.hypot(self.over_px, self.depth_px)
        return np.asarray(np.maximum(np.maximum(-run, inset - self.depth_px), slope))


@dataclass(frozen=True)
class _End:
    """A straight cut through (`u`, `v`), with the cloth after it (`inward` 1) or before it (-1)."""

    u: float
    v: float
    slope: float
    inward: int

    def clearance(self, u: Floats, v: Floats) -> Floats:
        return self.inward * (v - self.v - self.slope * (u - self.u)) / math.hypot(1, self.slope)


class Outline:
    def __init__(self, spec: RollSpec, distortion: Distortion, view_px: int, random: np.random.Generator) -> None:
        self._distortion, self._lines_a_metre = distortion, 1000 / spec.mm_per_line
        self._width_px = cloth_px(spec, view_px)
        self.edges = (view_px - self._width_px) / 2, (view_px + self._width_px) / 2  # their u
        self.torn = [self._torn(edge) for edge in spec.torn_edge]
        ends = [self._end(end, inward) for end, inward in ((spec.head, 1), (spec.tail, -1)) if end]
        self._cuts: list[Torn | _End] = [*self.torn, *ends]
        self._ends = ends
        self._ragged = Waves(random, (1.5, 70, 70), (1, 11, 11))

    def clearance(self, u: ArrayLike, v: ArrayLike) -> Floats:
        """How far points lie from the head, the tail and torn edges, in pixels. It is negative off the cloth."""
        u, v = np.broadcast_arrays(np.asarray(u, float), np.asarray(v, float))
        nearest = np.full(u.shape, np.inf)
        for cut in self._cuts:
            nearest = np.minimum(nearest, cut.clearance(u, v))
        return nearest

    def between_ends(self, u: Floats, v: Floats) -> Floats:
        """`v`, with points before the head or after the tail moved onto it."""
        for end in self._ends:
            v = (np.maximum if end.inward > 0 else np.minimum)(v, end.v + end.slope * (u - end.u))
        return v

    def cover(self, x: int, line: int, width: int, lines: int) -> Light | None:
        """The share of each pixel that the cuts leave, or None if they leave the whole window."""
        if not self._cuts:
            return None
        cover, rows = None, line + np.arange(lines)
        for start in range(0, width, BLOCK_PX):
            columns = x + np.arange(start, min(start + BLOCK_PX, width))
            probes = self.clearance(*self._distortion.cloth_at(columns[::PROBE_PX], rows[::PROBE_PX]))
            if probes.min() > SURE_PX:
                continue
            if cover is None:
                cover = np.ones((lines, width), np.float32)
            if probes.max() < -SURE_PX:
                cover[:, start : start + BLOCK_PX] = 0
            else:
                inside = self.clearance(*self._distortion.cloth_at(columns, rows)) + self._ragged.grid(columns, rows)
                cover[:, start : start + BLOCK_PX] = np.clip(inside / 2 + 0.5, 0, 1)
        return cover

    def _v(self, u: float, position_m: float) -> float:
        return float(self._distortion.cloth_at(u, position_m * self._lines_a_metre)[1].item())

    def _end(self, end: ClothEnd, inward: int) -> _End:
        middle = sum(self.edges) / 2
        return _End(middle, self._v(middle, end.position_m), end.slant_mm / MM_PER_PX / self._width_px, inward)

    def _torn(self, edge: TornEdge) -> Torn:
        if edge.depth_mm >= self._width_px * MM_PER_PX:
            raise InputError(f"torn_edge: the cloth is only {self._width_px * MM_PER_PX:.0f} mm wide")
        edge_u, inward = (self.edges[0], 1) if edge.side == "left" else (self.edges[1], -1)
        v = self._v(edge_u, edge.position_m)
        if edge.position_m == edge.over_m == 0:  # torn before the roll began, so that no sliver shows on line 0
            v -= SURE_PX
        return Torn(edge_u, inward, v, edge.depth_mm / MM_PER_PX, edge.over_m * 1000 / MM_PER_PX)
