"""From a map of scores to fragments, each with a picture."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import reduce

import numpy as np

from weftscan.kernels.scoring import patches
from weftscan.kernels.shading import CELL
from weftscan.service.detection.area import Area
from weftscan.service.detection.contract import Channel
from weftscan.service.detection.scores import ScoreMap
from weftscan.service.model import Box, Fragment, Picture, Tile
from weftscan.service.styles.style import LEAST_THRESHOLD

FLOOD_FRAGMENTS = 16  # more defects than this in a tile are one region
MOST_FRAGMENTS = 48
OVERHANG_CELLS = 3  # by which a channel that averages along a yarn outruns a mark's end
TEXTURE_REACH_CELLS = 2  # by which features of the weave see past a mark
RINGING, TEXTURE_RINGING = 0.2, 0.55  # of a strong mark's score, that is reached well beside it
PICTURE_MARGIN_PX = 96
WIDEST_PICTURE_PX = 768
SHORTEST_LINE_PX = {"warp": 64, "weft": 128}


def find_fragments(area: Area, scored: ScoreMap, detector_of: Mapping[str, str]) -> Iterator[Fragment]:
    """The patches of the area's core that score, in web positions."""
    scores, winners, channels = scored.scores, scored.winners, scored.channels
    first, end = ((line + CELL // 2) // CELL for line in area.core)
    traits = np.array([_traits(channel) for channel in channels], np.int32).reshape(-1, 3)
    x, line = area.box.x, area.first_line
    ringing = np.array([RINGING * (not c.lies) if c.size_px else TEXTURE_RINGING for c in channels], np.float32)
    places, strong = patches(scores, winners, traits, ringing, first, end)
    for (left, top, right, bottom, peak_x, peak_y), flags in zip(places.tolist(), strong, strict=True):
        box = Box(x + left * CELL, line + top * CELL, (right - left + 1) * CELL, (bottom - top + 1) * CELL)
        score, direction = round(float(scores[peak_y, peak_x]), 3), _direction(box)
        # A fainter patch matters only as part of something that goes on elsewhere.
        if score >= LEAST_THRESHOLD or direction or top == first or bottom == end - 1:
            detectors = {detector_of[channels[index].name] for index in np.flatnonzero(flags).tolist()}
            peak = (x + peak_x * CELL + CELL // 2, line + peak_y * CELL + CELL // 2)
            yield Fragment(box, *peak, score, tuple(sorted(detectors)), direction)


def _traits(channel: Channel) -> tuple[int, int, bool]:
    """The cells, along and across, by which its response outgrows a mark, and whether it is sharp."""
    reach = int(channel.size_px / 4 / CELL) * channel.spreads if channel.size_px else TEXTURE_REACH_CELLS
    along, across = (reach + OVERHANG_CELLS * (channel.lies == yarn) for yarn in ("warp", "weft"))
    return along, across, channel.sharp


def _direction(box: Box) -> str:
    if box.lines >= max(SHORTEST_LINE_PX["warp"], 3 * box.width):
        return "warp"
    return "weft" if box.width >= max(SHORTEST_LINE_PX["weft"], 4 * box.lines) else ""


def bounded(fragments: list[Fragment]) -> list[Fragment]:
    """At most MOST_FRAGMENTS, strongest first. A flood of defects becomes one region, which is graded by its length."""
    fragments = sorted(fragments, key=lambda fragment: -fragment.score)
    defects = [fragment for fragment in fragments if fragment.score >= 1]
    if len(defects) > FLOOD_FRAGMENTS:
        return [replace(defects[0], box=reduce(Box.union, (defect.box for defect in defects)), line="")]
    return fragments[:MOST_FRAGMENTS]


def pictured(fragment: Fragment, tile: Tile) -> Fragment:
    box, reach = fragment.box, WIDEST_PICTURE_PX // 2
    left = max(box.x - PICTURE_MARGIN_PX, fragment.peak_x - reach, 0)
    right = min(box.end_x + PICTURE_MARGIN_PX, fragment.peak_x + reach)
    picture = Picture(left, tile.band.first_line - tile.above, tile.pixels[:, left:right].copy())
    return replace(fragment, picture=picture)
