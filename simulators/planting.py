"""Where a simulated roll's defects go."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from weftscan.errors import InputError
from weftscan.simulators.defects import DEFECTS
from weftscan.simulators.distortion import Distortion
from weftscan.simulators.spec import MM_PER_PX, RollSpec

CLEAR_PX = 200  # between drawn defects, and from the roll's ends and the cloth's edges
TRIES = 300
SHELF_LINES = 2048  # defects are filed by stretches of this many lines
BOX_STEP_PX = 150  # the sides of a long defect are followed in steps, since it bends with the cloth


@dataclass(frozen=True)
class Planted:
    kind: str
    centre: tuple[float, float]  # u and v
    half_px: tuple[float, float]
    box: tuple[int, int, int, int]  # x, line, end x and end line in the web
    seed: int

    def truth(self) -> dict[str, Any]:
        x, line, end_x, end_line = self.box
        size_mm = round(2 * max(self.half_px) * MM_PER_PX, 2)
        return {"class": self.kind, "box_px": [x, line, end_x - x, end_line - line], "size_mm": size_mm}


class Planting:
    """The defects that a spec asks for, on cloth whose edges are at the given u."""

    def __init__(
        self,
        spec: RollSpec,
        distortion: Distortion,
        edges: tuple[float, float],
        lines: int,
        random: np.random.Generator,
    ) -> None:
        self._distortion, self._edges, self._lines, self._random = distortion, edges, lines, random
        self._shelves: dict[int, list[Planted]] = defaultdict(list)
        self.all: list[Planted] = []
        length_px, middle = lines * distortion.aspect, sum(edges) / 2
        for plant in spec.plant:
            centre = self._chosen(plant.across_mm / MM_PER_PX, plant.position_m)
            self._add(self._make(plant.kind, centre, self._half_px(plant.kind, plant.size_mm)))
        for position_m in spec.seam_m:
            self._add(self._make("seam", self._chosen(middle, position_m), self._half_px("seam")))
        if spec.running_end is not None:
            u, _ = self._chosen(spec.running_end / MM_PER_PX, 0)
            self._add(self._make("broken end", (u, length_px / 2), (4.5, length_px / 2 + CLEAR_PX)))
        if spec.repeat_m is not None:
            u, half_px = edges[0] + 0.3 * (edges[1] - edges[0]), self._half_px("stain", 7)
            period_px = spec.repeat_m * 1000 / MM_PER_PX
            for y in np.arange(period_px / 2, length_px - CLEAR_PX / 2, period_px):
                self._add(self._make("stain", (u, distortion.cloth_at(u, y / distortion.aspect)[1].item()), half_px))
        kinds = [spec.classes[number % len(spec.classes)] for number in range(spec.defects)]
        for kind in sorted(kinds, key=lambda kind: DEFECTS[kind].across_mm is not None):  # bars need the most room
            self._add(self._draw(kind))
        self.all.sort(key=lambda planted: (planted.box[1], planted.box[0]))

    def within(self, x: int, line: int, end_x: int, end_line: int) -> list[Planted]:
        shelves = range(line // SHELF_LINES, end_line // SHELF_LINES + 1)
        near = dict.fromkeys(planted for shelf in shelves for planted in self._shelves.get(shelf, ()))
        return [p for p in near if p.box[0] < end_x and p.box[2] > x and p.box[1] < end_line and p.box[3] > line]

    def _add(self, planted: Planted) -> None:
        self.all.append(planted)
        for shelf in range(planted.box[1] // SHELF_LINES, planted.box[3] // SHELF_LINES + 1):
            self._shelves[shelf].append(planted)

    def _chosen(self, x: float, position_m: float) -> tuple[float, float]:
        line = position_m * 1000 / MM_PER_PX / self._distortion.aspect
        u, v = self._distortion.cloth_at(x, line)
        if line >= self._lines or not self._edges[0] <= u.item() <= self._edges[1]:
            raise InputError(f"a defect at {position_m:g} m, {x * MM_PER_PX:.0f} mm across would not lie on the cloth")
        return u.item(), v.item()

    def _half_px(self, kind: str, size_mm: float | None = None) -> tuple[float, float]:
        flaw, cloth_mm = DEFECTS[kind], (self._edges[1] - self._edges[0]) * MM_PER_PX
        across = math.exp(self._random.uniform(*np.log(flaw.across_mm))) if flaw.across_mm else cloth_mm
        along = math.exp(self._random.uniform(*np.log(flaw.along_mm))) if flaw.along_mm else None
        if size_mm is None:
            across = min(across, cloth_mm / 2) if flaw.across_mm else across
            along = min(
                along or across * self._random.uniform(1, 1.4), self._lines * self._distortion.aspect * MM_PER_PX / 3
            )
        elif along is None:
            across = along = size_mm
        elif along > across or not flaw.across_mm:
            along = size_mm
        else:
            across = size_mm
        return across / MM_PER_PX / 2, along / MM_PER_PX / 2

    def _draw(self, kind: str) -> Planted:
        left, right = self._edges
        for _ in range(TRIES):
            half_px = self._half_px(kind)
            room = max((right - left) / 2 - half_px[0] - CLEAR_PX, 0)
            u = (left + right) / 2 + self._random.uniform(-room, room)
            planted = self._make(kind, (u, self._random.uniform(0, self._lines * self._distortion.aspect)), half_px)
            x, line, end_x, end_line = np.add(planted.box, (-CLEAR_PX, -CLEAR_PX, CLEAR_PX, CLEAR_PX)).tolist()
            near = self.within(x, line, end_x, end_line)
            if DEFECTS[kind].across_mm is None:  # a bar cannot help crossing a defect that runs the whole roll
                near = [other for other in near if other.box[3] - other.box[1] < self._lines]
            if line >= 0 and end_line <= self._lines and not near:
                return planted
        raise InputError(f"the roll has no room for more than {len(self.all)} defects: ask for fewer, or more cloth")

    def _make(self, kind: str, centre: tuple[float, float], half_px: tuple[float, float]) -> Planted:
        (u, v), (left, right) = centre, self._edges
        if DEFECTS[kind].across_mm is None:
            u = (left + right) / 2
        elif kind == "cut edge":
            u = left + half_px[0] if u < (left + right) / 2 else right - half_px[0]
        us, vs = (
            np.linspace(middle - half, middle + half, 2 + min(int(2 * half / BOX_STEP_PX), 2000))
            for middle, half in zip((u, v), half_px, strict=True)
        )
        outline = [(a, b) for a in us for b in vs[[0, -1]]] + [(a, b) for a in us[[0, -1]] for b in vs[1:-1]]
        xs, lines = self._distortion.web_at(*np.array(outline).T)
        box = (
            max(math.floor(xs.min()), 0),
            max(math.floor(lines.min()), 0),
            math.ceil(xs.max()) + 1,
            min(math.ceil(lines.max()) + 1, self._lines),
        )
        return Planted(kind, (u, v), half_px, box, int(self._random.integers(1 << 30)))
