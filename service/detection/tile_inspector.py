"""Inspects one tile. It keeps nothing between tiles, so any worker gives the same answer."""

import time
from dataclasses import replace

import numpy as np

from weftscan.drivers.source import Surface
from weftscan.kernels.jit import U8
from weftscan.kernels.scoring import middle
from weftscan.kernels.shading import CELL
from weftscan.service.detection import holes, pattern_faults, registry
from weftscan.service.detection.area import Area, areas, whole_tile
from weftscan.service.detection.contrast import Contrast
from weftscan.service.detection.fragments import FLOOD_FRAGMENTS, bounded, find_fragments, pictured
from weftscan.service.detection.scores import ScoreMap
from weftscan.service.detection.style_check import is_foreign
from weftscan.service.measuring.reading import read_tile, warm_up_reading
from weftscan.service.model import OVERVIEW_PX, Band, Box, Findings, Fragment, Gap, GapCause, Tile
from weftscan.service.patterns.division import divided
from weftscan.service.patterns.sheet import sheet_of
from weftscan.service.styles.style import Style

FULL_TILE = (320, 12288)  # lines and columns, on the default line
MOST_PICTURES = 32  # of the openings in one tile
COVERED_SCORE = 2.0
LARGE_COVER_PX = 256  # so wide a thing on the cloth would shift what the cloth beside it is compared with


class TileInspector:
    def __init__(self, style: Style, only: str | None = None) -> None:
        self._style = style
        self._finds_holes = only in (None, holes.NAME)
        self._finds_pattern_faults = only in (None, pattern_faults.NAME)
        self._sheet = sheet_of(style.look.pattern) if style.look.pattern else None
        detectors = [detector for detector in registry.chosen(only) if detector.name in style.states]
        self._states = {detector.name: style.states[detector.name] for detector in detectors}
        self._channels = registry.channels()
        self._detector_of = {channel.name: detector.name for detector in detectors for channel in detector.channels}

    def inspect(self, whole: Tile) -> Findings:
        start = time.perf_counter()
        openings = holes.find_openings(whole) if self._finds_holes else holes.Openings([], None)
        hidden = _with_large_covers(openings.cells, whole) if Contrast.name in self._states else openings.cells
        seconds = {holes.NAME: time.perf_counter() - start}
        plain, fragments = self._without_pattern(whole, openings.cells, seconds)
        tile = plain if hidden is None else holes.mended(plain, hidden, self._style.sample[0])
        fragments += [
            each for box in tile.covered if Contrast.name in self._states for each in _covered(box, tile.band)
        ]
        gaps: list[Gap] = []
        cloth = list(areas(tile))
        for area in cloth:
            scored, cues = self._scored(area, seconds)
            if is_foreign(area, cues, self._style):
                first, end = area.core
                gaps.append(
                    Gap(Box(area.box.x, area.first_line + first, area.box.width, end - first), GapCause.OTHER_CLOTH)
                )
                continue
            if hidden is not None:
                scored.ignore(hidden[area.box.line // CELL :, area.box.x // CELL :])
            fragments += find_fragments(area, scored, self._detector_of)
        if gaps and len(gaps) == len(cloth) and (edges := tile.band.edges):
            gaps = [
                Gap(Box(edges[0], tile.band.first_line, edges[1] - edges[0], tile.band.lines), GapCause.OTHER_CLOTH)
            ]
        fragments = bounded(fragments)
        fragments[:FLOOD_FRAGMENTS] = [pictured(fragment, whole) for fragment in fragments[:FLOOD_FRAGMENTS]]
        opened = [pictured(each, whole) if n < MOST_PICTURES else each for n, each in enumerate(openings.fragments)]
        start, style = time.perf_counter(), self._style
        reading = None if gaps else read_tile(whole, plain, hidden, style.look.shade, style.yarns, style.repeat_px[1])
        seconds["measure"] = time.perf_counter() - start
        return Findings(tuple(fragments), tuple(gaps), seconds, tuple(opened), reading)

    def warm_up(self) -> None:
        """Compile every kernel that a tile will need, and touch as much memory, which is slow the first time."""
        piece = self._style.sample[0]
        tile = whole_tile(
            np.pad(piece, [(0, full - side) for full, side in zip(FULL_TILE, piece.shape, strict=True)], "wrap")
        )
        drift = np.zeros([side // OVERVIEW_PX for side in tile.pixels.shape], np.float32)
        tile.pixels[:32, :32], white = 255, Surface(255, 255, 0)
        self.inspect(replace(tile, background=(white, white), camera_borders=(0,), drift=drift, outlines=tile.usable))
        warm_up_reading()

    def _without_pattern(self, tile: Tile, opened: U8 | None, seconds: dict[str, float]) -> tuple[Tile, list[Fragment]]:
        """The tile as plain cloth, and the faults of its pattern."""
        if not (self._sheet and tile.placement):
            return tile, []
        start, plain = time.perf_counter(), divided(tile, self._sheet)
        faults = pattern_faults.find_faults(plain, self._sheet.pattern, opened) if self._finds_pattern_faults else []
        seconds[pattern_faults.NAME] = time.perf_counter() - start
        return plain.tile, faults

    def _scored(self, area: Area, seconds: dict[str, float]) -> tuple[ScoreMap, dict[str, float]]:
        """With the scores come the cues to whether it is the style. Each map is scored while it is in the cache."""
        scored, cues = ScoreMap(area), dict[str, float]()
        for response in registry.responses(area, self._states, seconds):
            if tail := self._style.tails.get(response.channel):
                scored.add(response, channel := self._channels[response.channel], tail)
                if channel.style_cue and response.level is not None:
                    cues[channel.style_cue] = middle(response.level) / tail.level
        return scored, cues


def _with_large_covers(cells: U8 | None, tile: Tile) -> U8 | None:
    for box in (box.grown(OVERVIEW_PX) for box in tile.covered if box.width >= LARGE_COVER_PX):
        cells = np.zeros_like(tile.usable) if cells is None else cells
        top, bottom = (max(line - tile.band.first_line + tile.above, 0) // CELL for line in (box.line, box.end_line))
        cells[top:bottom, max(box.x, 0) // CELL : box.end_x // CELL] = 1
    return cells


def _covered(box: Box, band: Band) -> list[Fragment]:
    top, bottom = max(box.line, band.first_line), min(box.end_line, band.end_line)
    own = replace(box, line=top, lines=bottom - top)
    return [
        Fragment(own, box.x + box.width // 2, (top + bottom) // 2, COVERED_SCORE, (Contrast.name,), covered=True)
    ] * (top < bottom)
