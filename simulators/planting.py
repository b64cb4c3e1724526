"""Where a simulated roll's defects go."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from weftscan.errors import InputError
from weftscan.simulators.defects import DEFECTS, Layer
from weftscan.simulators.distortion import Distortion, Floats, turned
from weftscan.simulators.ink import Ink
from weftscan.simulators.ink_faults import placed
from weftscan.simulators.nuisance.faintness import drawn_strength
from weftscan.simulators.outline import Outline, Torn
from weftscan.simulators.spec import MM_PER_PX, Plant, RollSpec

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
    angle: float = 0  # in radians
    strength: float = 1  # the share of its full contrast

    def truth(self) -> dict[str, Any]:
        x, line, end_x, end_line = self.box
        size_mm = round(2 * max(self.half_px) * MM_PER_PX, 2)
        box_px = [x, line, end_x - x, end_line - line]
        return {"class": self.kind, "box_px": box_px, "size_mm": size_mm, "strength": self.strength}


class Planting:
    """The defects that a spec asks for."""

    def __init__(
        self,
        spec: RollSpec,
        distortion: Distortion,
        outline: Outline,
        lines: int,
        random: np.random.Generator,
        ink: Ink | None = None,
    ) -> None:
        self._ink = ink
        self._distortion, self._outline, self._lines, self._random = distortion, outline, lines, random
        self._edges = edges = outline.edges
        self._shelves: dict[int, list[Planted]] = defaultdict(list)
        self.all: list[Planted] = []
        length_px, middle = lines * distortion.aspect, sum(edges) / 2
        for plant in spec.plant:
            self._add(self._planted(plant))
        for position_m in spec.seam_m:
            self._add(self._make("seam", self._chosen(middle, position_m), self._half_px("seam")))
        if spec.running_end is not None:
            u, _ = self._chosen(spec.running_end / MM_PER_PX, 0, may_be_cut_off=True)
            self._add(self._make("broken end", (u, length_px / 2), (4.5, length_px / 2 + CLEAR_PX)))
        if spec.repeat_m is not None:
            u, half_px = edges[0] + 0.3 * (edges[1] - edges[0]), self._half_px("stain", 7)
            period_px = spec.repeat_m * 1000 / MM_PER_PX
            for y in np.arange(period_px / 2, length_px - CLEAR_PX / 2, period_px):
                v = distortion.cloth_at(u, y / distortion.aspect)[1].item()
                if outline.clearance(u, v) > 0:
                    self._add(self._make("stain", (u, v), half_px))
        kinds = [spec.classes[number % len(spec.classes)] for number in range(spec.defects)]
        for kind in sorted(kinds, key=lambda kind: DEFECTS[kind].across_mm is not None):  # bars need the most room
            planted = self._draw(kind)
            if spec.nuisance:
                planted = replace(planted, strength=drawn_strength(kind, spec.fabric, planted.seed))
            self._add(planted)
        self.all += map(self._torn_away, outline.torn)  # in the truth only: the outline draws them
        self.all.sort(key=lambda planted: (planted.box[1], planted.box[0]))

    def within(self, x: int, line: int, end_x: int, end_line: int) -> list[Planted]:
        shelves = range(line // SHELF_LINES, end_line // SHELF_LINES + 1)
        near = dict.fromkeys(planted for shelf in shelves for planted in self._shelves.get(shelf, ()))
        return [p for p in near if p.box[0] < end_x and p.box[2] > x and p.box[1] < end_line and p.box[3] > line]

    def _add(self, planted: Planted) -> None:
        self.all.append(planted)
        for shelf in range(planted.box[1] // SHELF_LINES, planted.box[3] // SHELF_LINES + 1):
            self._shelves[shelf].append(planted)

    def _planted(self, plant: Plant) -> Planted:
        spans_cloth = DEFECTS[plant.kind].across_mm is None
        if spans_cloth and plant.width is not None:
            raise InputError(f"plant: {plant.kind} spans the cloth, so it takes no width")
        if (spans_cloth or plant.kind == "cut edge") and plant.angle is not None:
            raise InputError(f"plant: {plant.kind} takes no angle")
        if DEFECTS[plant.kind].layer is Layer.OPENING and plant.strength != 1:
            raise InputError(f"plant: {plant.kind} shows the background, so it takes no strength")
        centre = self._chosen(plant.across_mm / MM_PER_PX, plant.position_m)
        across, along = self._half_px(plant.kind, plant.size_mm)
        if plant.width is not None:
            half = plant.width / MM_PER_PX / 2
            across, along = (half, along) if _runs_along(plant.kind) else (across, half)
        return replace(self._make(plant.kind, centre, (across, along), plant.angle), strength=plant.strength)

    def _torn_away(self, torn: Torn) -> Planted:
        start, end = max(torn.v, 0), self._lines * self._distortion.aspect
        depth = torn.depth_px * min((end - start) / torn.over_px, 1) if torn.over_px else torn.depth_px
        centre, half_px = (torn.edge_u + torn.inward * depth / 2, (start + end) / 2), (depth / 2, abs(end - start) / 2)
        return Planted("torn edge", centre, half_px, self._box(*_border(centre, half_px, 0)), 0)

    def _chosen(self, x: float, position_m: float, may_be_cut_off: bool = False) -> tuple[float, float]:
        line = position_m * 1000 / MM_PER_PX / self._distortion.aspect
        u, v = self._distortion.cloth_at(x, line)
        cut_off = self._outline.clearance(u, v).item() < 0 and not may_be_cut_off
        if line >= self._lines or cut_off or not self._edges[0] <= u.item() <= self._edges[1]:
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
        elif _runs_along(kind) or not flaw.across_mm:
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
            strayed = DEFECTS[kind].layer is Layer.INK and abs(planted.centre[0] - (left + right) / 2) > room
            if line >= 0 and end_line <= self._lines and not (near or strayed) and self._clear_of_cuts(planted):
                return planted
        raise InputError(f"the roll has no room for more than {len(self.all)} defects: ask for fewer, or more cloth")

    def _clear_of_cuts(self, planted: Planted) -> bool:
        us, vs = _border(planted.centre, planted.half_px, planted.angle)
        if DEFECTS[planted.kind].across_mm is None:  # a bar may run into a torn edge, but not off an end
            middle = self._outline.clearance(*planted.centre).item()
            return middle > CLEAR_PX and np.array_equal(self._outline.between_ends(us, vs), vs)
        return bool(self._outline.clearance(us, vs).min() > CLEAR_PX)

    def _make(
        self, kind: str, centre: tuple[float, float], half_px: tuple[float, float], degrees: float | None = None
    ) -> Planted:
        if DEFECTS[kind].layer is Layer.INK:
            centre, half_px = placed(kind, self._ink, centre, half_px)
        (u, v), (left, right) = centre, self._edges
        if DEFECTS[kind].across_mm is None:
            u = (left + right) / 2
        elif kind == "cut edge":
            u = left + half_px[0] if u < (left + right) / 2 else right - half_px[0]
        if degrees is None:
            degrees = self._random.uniform(0, 180) if kind == "crease" else 0
        angle = math.radians(degrees)
        box = self._box(*_border((u, v), half_px, angle))
        return Planted(kind, (u, v), half_px, box, int(self._random.integers(1 << 30)), angle)

    def _box(self, us: Floats, vs: Floats) -> tuple[int, int, int, int]:
        """The box in the web round these points, as far as there is cloth."""
        us = np.clip(us, *self._edges)
        xs, lines = self._distortion.web_at(us, self._outline.between_ends(us, vs))
        return (
            max(math.floor(xs.min()), 0),
            max(math.floor(lines.min()), 0),
            math.ceil(xs.max()) + 1,
            min(math.ceil(lines.max()) + 1, self._lines),
        )


def _runs_along(kind: str) -> bool:
    flaw = DEFECTS[kind]
    return bool(flaw.across_mm and flaw.along_mm and flaw.along_mm > flaw.across_mm)


def _border(centre: tuple[float, float], half_px: tuple[float, float], angle: float) -> tuple[Floats, Floats]:
    """u and v of points round a rectangle."""
    us, vs = (np.linspace(-half, half, 2 + min(int(2 * half / BOX_STEP_PX), 2000)) for half in half_px)
    points = np.array([(a, b) for a in us for b in vs[[0, -1]]] + [(a, b) for a in us[[0, -1]] for b in vs[1:-1]])
    across, along = turned(points[:, 0], points[:, 1], angle)
    return centre[0] + across, centre[1] + along
