"""Inspects one tile. It keeps nothing between tiles, so any worker gives the same answer."""

from dataclasses import replace

import numpy as np

from weftscan.kernels.shading import CELL
from weftscan.service.detection import registry
from weftscan.service.detection.area import Area, Response, areas, whole_tile
from weftscan.service.detection.contrast import Contrast
from weftscan.service.detection.fragments import FLOOD_FRAGMENTS, bounded, find_fragments, pictured
from weftscan.service.detection.scores import ScoreMap
from weftscan.service.detection.style_check import is_foreign
from weftscan.service.model import OVERVIEW_PX, Box, Findings, Fragment, Gap, GapCause, Tile
from weftscan.service.styles.style import Style, Tail

FULL_TILE = (320, 12288)  # lines and columns, on the default line
GLARING = 1.5
CUT_SCORE_PER_CELL = 0.25


class TileInspector:
    def __init__(self, style: Style, only: str | None = None) -> None:
        self._style = style
        detectors = [detector for detector in registry.chosen(only) if detector.name in style.states]
        self._states = {detector.name: style.states[detector.name] for detector in detectors}
        self._channels = registry.channels()
        self._detector_of = {channel.name: detector.name for detector in detectors for channel in detector.channels}
        # A detector that runs alone has nothing better to give way to.
        self._tails = {
            channel: tail if only else _raised(tail, style.margins.get(self._detector_of[channel], 1))
            for channel, tail in style.tails.items()
            if channel in self._detector_of
        }

    def inspect(self, tile: Tile) -> Findings:
        seconds: dict[str, float] = {}
        fragments = [_cut_selvedge(cut) for cut in tile.cuts if Contrast.name in self._states and _owns(tile, cut)]
        gaps: list[Gap] = []
        cloth = list(areas(tile))
        for area in cloth:
            found = registry.responses(area, self._states, seconds)
            if is_foreign(area, found, self._channels, self._style):
                first, end = area.core
                gaps.append(
                    Gap(Box(area.box.x, area.first_line + first, area.box.width, end - first), GapCause.OTHER_CLOTH)
                )
                fragments += self._glaring(area, found)
            else:
                fragments += self._fragments(area, found)
        if gaps and len(gaps) == len(cloth) and (edges := tile.band.edges):
            gaps = [
                Gap(Box(edges[0], tile.band.first_line, edges[1] - edges[0], tile.band.lines), GapCause.OTHER_CLOTH)
            ]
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
        self.inspect(replace(tile, camera_borders=(0,), drift=drift))

    def _glaring(self, area: Area, found: list[Response]) -> list[Fragment]:
        """What is a defect even on strange cloth: a change from the cloth before, such as a bar wider than the tile,
        and a few marks far beyond the threshold."""
        drifts = [response for response in found if self._channels[response.channel].drift]
        specks = [response for response in found if self._channels[response.channel].compact]
        marks = [fragment for fragment in self._fragments(area, specks) if fragment.score >= GLARING]
        few = sum(mark.box.width * mark.box.lines for mark in marks) < area.box.width * area.box.lines // 20
        return self._fragments(area, drifts) + (marks if few and len(marks) <= FLOOD_FRAGMENTS // 4 else [])

    def _fragments(self, area: Area, found: list[Response]) -> list[Fragment]:
        scored = ScoreMap(area)
        for response in found:
            if tail := self._tails.get(response.channel):
                scored.add(response, self._channels[response.channel], tail)
        return list(find_fragments(area, scored, self._detector_of))


def _raised(tail: Tail, margin: float) -> Tail:
    """It needs more to start a defect, but follows one as far as before."""
    return replace(tail, one=tail.zero + margin * (tail.one - tail.zero), faintest=tail.faintest / margin**0.5)


def _owns(tile: Tile, cut: Box) -> bool:
    return cut.line < tile.band.end_line and cut.end_line > tile.band.first_line


def _cut_selvedge(cut: Box) -> Fragment:
    score = CUT_SCORE_PER_CELL * cut.width / CELL
    return Fragment(cut, cut.x + cut.width // 2, cut.line + cut.lines // 2, score, (Contrast.name,))
