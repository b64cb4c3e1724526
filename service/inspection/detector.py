"""Inspects one tile. It keeps nothing between tiles, so any worker gives the same answer."""

from dataclasses import replace

import numpy as np

from kernels.scoring import paint
from kernels.shading import CELL
from service.inspection.channels import Area, Response, areas, responses
from service.inspection.fragments import FAINTEST, FLOOD_FRAGMENTS, bounded, find_fragments, pictured
from service.inspection.style import Style
from service.model import Band, Box, Findings, Fragment, Gap, Tile

QUIETEST = 0.6  # of the taught level; a bare or saturated patch must not make noise look large
CUT_SCORE_PER_CELL = 0.25


class Detector:
    def __init__(self, style: Style, only: str | None = None) -> None:
        self._style = style
        self._only = only

    def inspect(self, tile: Tile) -> Findings:
        seconds: dict[str, float] = {}
        fragments = [_cut_selvedge(cut) for cut in tile.cuts if self._only in (None, "contrast") and _owns(tile, cut)]
        gaps: list[Gap] = []
        for area in areas(tile):
            fragments += self._fragments(area, list(responses(area, self._style.texture, self._only, seconds)))
        fragments = bounded(fragments)
        fragments[:FLOOD_FRAGMENTS] = [pictured(fragment, tile) for fragment in fragments[:FLOOD_FRAGMENTS]]
        return Findings(tuple(fragments), tuple(gaps), seconds)

    def warm_up(self) -> None:
        """Compile the kernels, for pixels that can be written to and for pixels that cannot."""
        pixels = np.random.default_rng(0).integers(256, size=(256, 256), dtype=np.uint8)
        tile = whole_tile(pixels)
        self.inspect(tile)

    def _fragments(self, area: Area, found: list[Response]) -> list[Fragment]:
        scores = np.zeros((area.box.lines // CELL, area.box.width // CELL), np.float32)
        winners = np.empty(scores.shape, np.uint8)
        painted = 0
        for index, response in enumerate(found):
            if tail := self._style.tails.get(response.channel):
                level = np.maximum(response.level, np.float32(QUIETEST * tail.level))
                scale = (tail.zero, tail.one, FAINTEST)
                painted += paint(response.values, level, response.rows, response.columns, scale, index, scores, winners)
        return list(find_fragments(area, scores, winners, [response.channel for response in found])) if painted else []


def whole_tile(pixels: np.ndarray) -> Tile:
    """A piece that is cloth from border to border, as a tile."""
    lines, width = pixels.shape
    usable = np.ones((lines // CELL, width // CELL), np.uint8)
    return Tile(Band(0, lines, width, (0, width)), np.ascontiguousarray(pixels), 0, usable, usable[:0])


def _owns(tile: Tile, cut: Box) -> bool:
    return cut.line < tile.band.end_line and cut.end_line > tile.band.first_line


def _cut_selvedge(cut: Box) -> Fragment:
    score = CUT_SCORE_PER_CELL * cut.width / CELL
    return Fragment(cut, cut.x + cut.width // 2, cut.line + cut.lines // 2, score, ("contrast",))
