"""Inspects one tile. It keeps nothing between tiles, so any worker gives the same answer."""

from dataclasses import replace

import numpy as np

from kernels.shading import CELL
from service.inspection.area import Area, Response, areas, whole_tile
from service.inspection.catalogue import CHANNELS
from service.inspection.channels import responses, score
from service.inspection.fragments import FLOOD_FRAGMENTS, bounded, find_fragments, pictured
from service.inspection.likeness import is_foreign
from service.inspection.style import Style, Tail
from service.model import FOREIGN, OVERVIEW_PX, Box, Findings, Fragment, Gap, Tile

FULL_TILE = (320, 12288)  # lines and columns, on the default line
GLARING = 1.5
CUT_SCORE_PER_CELL = 0.25


class Detector:
    def __init__(self, style: Style, only: str | None = None) -> None:
        self._style = style
        self._only = only
        # A detector that runs alone has nothing better to give way to.
        self._tails = {
            channel: tail if only else _raised(tail, style.margins.get(CHANNELS[channel].detector, 1))
            for channel, tail in style.tails.items()
        }

    def inspect(self, tile: Tile) -> Findings:
        seconds: dict[str, float] = {}
        fragments = [_cut_selvedge(cut) for cut in tile.cuts if self._only in (None, "contrast") and _owns(tile, cut)]
        gaps: list[Gap] = []
        cloth = list(areas(tile))
        for area in cloth:
            found = responses(area, self._style.texture, self._only, seconds)
            if is_foreign(area, found, self._style):
                first, end = area.core
                gaps.append(Gap(Box(area.box.x, area.first_line + first, area.box.width, end - first), FOREIGN))
                fragments += self._glaring(area, found)
            else:
                fragments += self._fragments(area, found)
        if gaps and len(gaps) == len(cloth) and (edges := tile.band.edges):
            gaps = [Gap(Box(edges[0], tile.band.first_line, edges[1] - edges[0], tile.band.lines), FOREIGN)]
        fragments = bounded(fragments)
        fragments[:FLOOD_FRAGMENTS] = [pictured(fragment, tile) for fragment in fragments[:FLOOD_FRAGMENTS]]
        return Findings(tuple(fragments), tuple(gaps), seconds)

    def warm_up(self) -> None:
        """Compile every kernel that a tile will need, and touch as much memory, which is slow the first time."""
        piece = self._style.sample[0]
        tile = whole_tile(
            np.pad(piece, [(0, full - side) for full, side in zip(FULL_TILE, piece.shape, strict=True)], "wrap")
        )
        drift = np.zeros((2, *(side // OVERVIEW_PX for side in tile.pixels.shape)), np.float32)
        self.inspect(replace(tile, seams=(0,), drift=drift))

    def _glaring(self, area: Area, found: list[Response]) -> list[Fragment]:
        """What is a defect even on strange cloth: a change from the cloth before, such as a bar wider than the tile,
        and a few marks far beyond the threshold."""
        drifts = [response for response in found if CHANNELS[response.channel].drift]
        specks = [response for response in found if response.channel.endswith(("speck", "spot"))]
        marks = [fragment for fragment in self._fragments(area, specks) if fragment.score >= GLARING]
        few = sum(mark.box.width * mark.box.lines for mark in marks) < area.box.width * area.box.lines // 20
        return self._fragments(area, drifts) + (marks if few and len(marks) <= FLOOD_FRAGMENTS // 4 else [])

    def _fragments(self, area: Area, found: list[Response]) -> list[Fragment]:
        scores = np.zeros(area.cells, np.float32)
        winners = np.empty(scores.shape, np.uint8)
        for index, response in enumerate(found):
            if tail := self._tails.get(response.channel):
                score(response, tail, index, scores, winners)
        return list(find_fragments(area, scores, winners, [CHANNELS[response.channel] for response in found]))


def _raised(tail: Tail, margin: float) -> Tail:
    """It needs more to start a defect, but follows one as far as before."""
    return replace(tail, one=tail.zero + margin * (tail.one - tail.zero), faintest=tail.faintest / margin**0.5)


def _owns(tile: Tile, cut: Box) -> bool:
    return cut.line < tile.band.end_line and cut.end_line > tile.band.first_line


def _cut_selvedge(cut: Box) -> Fragment:
    score = CUT_SCORE_PER_CELL * cut.width / CELL
    return Fragment(cut, cut.x + cut.width // 2, cut.line + cut.lines // 2, score, ("contrast",))
