"""What lies under the cameras: cloth with its selvedges and defects, on a background."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from weftscan.simulators.defects import DEFECTS, Layer, Patch
from weftscan.simulators.distortion import Distortion, Waves, turned
from weftscan.simulators.ink import Ink
from weftscan.simulators.ink_faults import PAINT, Inked
from weftscan.simulators.nuisance.fraying import Fraying
from weftscan.simulators.nuisance.surface import Surface
from weftscan.simulators.outline import Outline, cloth_px
from weftscan.simulators.planting import Planted, Planting
from weftscan.simulators.shading import Shading
from weftscan.simulators.spec import MM_PER_PX, RollSpec
from weftscan.simulators.weave import Light, Weave

SOFT_PX = 24  # how far the soft border of a defect reaches beyond its box

# A selvedge's light, as a multiple of the cloth's, by share of the way in from the edge.
SELVEDGE = (0, 0.08, 0.2, 0.35, 0.45, 0.55, 0.93, 1), (1.25, 1.1, 0.66, 0.9, 1.35, 0.84, 0.86, 1)


class Scene(Protocol):
    def render(self, x: int, line: int, width: int, lines: int) -> Light:
        """A window of the web, which the caller may change."""


class Texture(Scene, Protocol):
    grain: float  # the standard deviation after a blur of GRAIN_SIGMA_PX, as a share of the grey

    def grey(self, x: NDArray[np.int64], lines: NDArray[np.int64]) -> Light:
        """The local mean at every line (rows) and web column."""


class Web:
    def __init__(self, spec: RollSpec, view_px: int, lines: int, texture: Texture | None = None) -> None:
        """`texture` takes the place of the woven fabric."""
        random = np.random.default_rng(spec.seed)
        distortion_random, weave_random, edge_random, defect_random, cut_random = random.spawn(5)
        lie = spec.skew / 100, 4 * spec.bow / 100 / cloth_px(spec, view_px)
        self._distortion = Distortion(distortion_random, view_px, spec.mm_per_line / MM_PER_PX, *lie)
        self._texture = texture or Weave(spec.fabric, self._distortion, weave_random, spec.brightness, spec.stretch)
        self._outline = Outline(spec, self._distortion, view_px, cut_random)
        self._edges = self._outline.edges
        self._dye, self._lamp = Shading(spec, self._edges, lamp=False), Shading(spec, self._edges, lamp=True)
        self._selvedge_px = 48 + 8 * (sum(spec.fabric.encode()) % 6)  # a trait of the fabric, not of the roll
        self._fringe = Waves(edge_random, (1, 900, 160), (0.6, 900, 9))
        self._background_grey, self._textured = spec.background_grey, spec.background == "textured"
        self._belt = Waves(edge_random, (5, 400, 9), (4, 60, 60))
        middle, self._ink = sum(self._edges) / 2, None
        if spec.pattern:
            seams = self._distortion.cloth_at(middle, np.array(spec.seam_m) * 1000 / spec.mm_per_line)[1]
            self._ink = Ink(spec.pattern, self._distortion, middle, seams.ravel().tolist(), spec.stretch, spec.seed)
        self.planting = Planting(spec, self._distortion, self._outline, lines, defect_random, self._ink)
        self._surface, self._fraying, self._frayed_px = None, None, 0
        if spec.nuisance:
            self._surface = Surface(random, spec.nuisance, self._texture.grain, view_px, self._distortion.aspect)
            self._fraying = Fraying(random, spec.nuisance)
            self._frayed_px = self._fraying.reach_px

    def render(self, x: int, line: int, width: int, lines: int) -> Light:
        light = self._texture.render(x, line, width, lines)
        aside = SOFT_PX + self._frayed_px  # an opening cuts through the fringe too
        near = self.planting.within(x - aside, line - SOFT_PX, x + width + aside, line + lines + SOFT_PX)
        near.sort(key=lambda planted: planted.seed)  # any order, so long as every window has the same
        inks = self._ink.render(x, line, width, lines) if self._ink else light
        for layer in Layer:
            for planted in near:
                if DEFECTS[planted.kind].layer is layer:
                    self._paint(inks if layer is Layer.INK else light, x, line, planted, aside)
            if layer is Layer.INK:
                if self._ink:
                    light *= self._ink.gain(inks)
                self._dye.apply(light, x, line)
                if self._surface:
                    light = self._surface.painted(light, x, line)
                self._finish_edge(light, x, line, self._edges[0], 1)
                self._finish_edge(light, x, line, self._edges[1], -1)
        if (cover := self._outline.cover(x, line, width, lines)) is not None:
            light += (self._behind(x, line, light.shape) - light) * (1 - cover)
        self._lamp.apply(light, x, line)
        return light

    def measured(self, line: float, end_line: float) -> dict[str, Any]:
        """The truth about these lines, as if the cloth were whole and under the usual light."""
        distortion, (left, right), lines = self._distortion, self._edges, np.linspace(line, end_line, 65)
        middles, columns = (lines[1:] + lines[:-1]) / 2, np.linspace(left, right, 97)[1::2].astype(np.int64)
        v = distortion.cloth_at(columns, lines)[1]
        x, y = distortion.web_at(*np.meshgrid([left, (left + right) / 2, right], (v[1:] + v[:-1]).mean(axis=1) / 2))
        width_px, (first, middle, last) = (x[:, 2] - x[:, 0]).mean(), y.mean(axis=0) * distortion.aspect
        rows = middles.astype(np.int64)
        dye = self._dye.gain(columns, np.arange(int(line), int(end_line) + 1, 8)).mean(axis=0)
        greys = self._texture.grey(columns, rows).mean(axis=0) * dye
        ends, picks = self._texture.yarns_a_px if isinstance(self._texture, Weave) else (np.nan, np.nan)
        picks *= (v[-1] - v[0]).mean() / ((end_line - line) * distortion.aspect)
        values = {
            "width_mm": width_px * MM_PER_PX,
            "skew_percent": 100 * (last - first) / width_px,
            "bow_percent": 100 * (middle - (first + last) / 2) / width_px,
            "picks_per_cm": 10 * picks / MM_PER_PX,
            "ends_per_cm": 10 * ends * (right - left) / width_px / MM_PER_PX,
        }
        thirds = [round(float(third.mean()), 2) for third in np.split(greys, 3)]
        return {"grey": thirds} | {key: round(float(own), 3) if own == own else None for key, own in values.items()}

    def _behind(self, x: int, line: int, shape: tuple[int, ...]) -> Light:
        grey = np.float32(self._background_grey)
        if not self._textured:
            return np.broadcast_to(grey, shape)
        return grey + self._belt.grid(x + np.arange(shape[1]), line + np.arange(shape[0])).astype(np.float32)

    def _finish_edge(self, light: Light, x: int, line: int, edge_u: float, inward: int) -> None:
        """Weave the selvedge, and put background beyond it."""
        lines, width = light.shape
        reach = self._selvedge_px + 8
        near_x = float(self._distortion.web_at(edge_u, line * self._distortion.aspect)[0])
        outer_x, inner_x = near_x - inward * (24 + self._frayed_px), near_x + inward * (reach + 16 + self._frayed_px)
        start, end = np.clip(sorted((outer_x - x, inner_x - x)), 0, width).astype(int)
        outside = slice(0, start) if inward > 0 else slice(end, width)
        light[:, outside] = self._behind(x + outside.start, line, light[:, outside].shape)
        if start < end:
            columns, rows = x + np.arange(start, end), line + np.arange(lines)
            fray = self._fraying and self._fraying.along(edge_u, rows.astype(float) * self._distortion.aspect)
            edge_x = 2 * edge_u - self._distortion.cloth_at(edge_u, rows)[0]
            depth = (inward * (columns - edge_x)).astype(np.float32)
            if fray:
                depth += fray.ripple_px
            profile = np.interp(np.arange(4 * reach) / 4 / self._selvedge_px, *SELVEDGE).astype(np.float32)
            selvedge = light[:, start:end] * profile.take((4 * depth).astype(np.intp), mode="clip")
            cover = np.clip((depth + self._fringe.grid([edge_u], rows).astype(np.float32)) / 2 + 0.5, 0, 1)
            if fray:
                selvedge *= fray.gain(depth / np.float32(self._selvedge_px))
                cover = np.maximum(cover, fray.cover(depth))
            behind = self._behind(x + start, line, cover.shape)
            light[:, start:end] = behind + (selvedge - behind) * cover

    def _paint(self, light: Light, x: int, line: int, planted: Planted, aside: int) -> None:
        left, top = max(planted.box[0] - aside, x), max(planted.box[1] - SOFT_PX, line)
        part = light[top - line : planted.box[3] + SOFT_PX - line, left - x : planted.box[2] + aside - x]
        columns, rows = left + np.arange(part.shape[1]), top + np.arange(part.shape[0])
        u, v = self._distortion.cloth_at(columns, rows)
        outward = 1 if planted.centre[0] < sum(self._edges) / 2 else -1
        across, along = turned(u - planted.centre[0], v - planted.centre[1], -planted.angle)
        a = (outward * across / planted.half_px[0]).astype(np.float32)
        b = (along / planted.half_px[1]).astype(np.float32)
        grey, behind = self._texture.grey(columns, rows), self._behind(left, top, part.shape)
        patch = Patch(part, behind, a, b, planted.half_px, grey, self._background_grey, planted.seed)
        if paint := DEFECTS[planted.kind].paint:
            painted = paint(patch)
        else:
            ink, window = self._ink, (left, top, part.shape[1], len(part))
            assert ink
            painted = PAINT[planted.kind](Inked(patch, lambda *by: ink.render(*window, by), ink.stripe_ink))
        part[:] = painted if planted.strength == 1 else part + planted.strength * (painted - part)
