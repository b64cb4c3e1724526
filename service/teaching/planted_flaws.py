"""How well a style sees: standard defects are planted in teaching cloth, and it has to find them."""

from dataclasses import replace

import numpy as np

from weftscan.drivers.source import Scale
from weftscan.kernels.jit import U8
from weftscan.service.acquisition.weave_check import NO_WEAVE
from weftscan.service.detection.area import whole_tile
from weftscan.service.detection.tile_inspector import TileInspector
from weftscan.service.model import Box
from weftscan.service.styles.style import Style
from weftscan.service.teaching.patterned import with_pattern

# A hole's or a stain's diameter, and a line's width.
SIZES_MM = {"hole": (1, 1.5, 2, 3, 5, 8), "line": (0.3, 0.5, 1, 2), "stain": (2, 3, 5, 10)}
LINE_LENGTH_MM = 25
SHARE_OF_LIGHT = {"line": 0.6, "stain": 0.75}
PLACES = 8
MISSES = 1  # allowed among the places
NEAR_PX = 24


def try_standard_flaws(style: Style, blocks: list[U8]) -> dict[str, dict[str, float]]:
    """By kind and size in mm, the score that a flaw reaches at all places but MISSES."""
    detector = TileInspector(style)
    room_mm = min(len(blocks[0]) * style.scale.mm_per_line, blocks[0].shape[1] * style.scale.mm_per_px) * 0.4
    return {
        kind: {
            f"{size:g}": sorted(_scores(detector, style, blocks, kind, size))[MISSES]
            for size in sizes
            if size <= room_mm
        }
        for kind, sizes in SIZES_MM.items()
    }


def _scores(detector: TileInspector, style: Style, blocks: list[U8], kind: str, size: float) -> list[float]:
    scores, scale, surface = [], style.scale, style.look.background
    for index, place in enumerate(np.random.default_rng(0).uniform(0.3, 0.7, (PLACES, 2))):
        block = blocks[index % len(blocks)]
        y, x = place * block.shape
        block, placement = (
            with_pattern(block, pattern, x, y, index) if (pattern := style.look.pattern) else (block, None)
        )
        cover = _cover(kind, size, scale, np.arange(len(block)) - y, np.arange(block.shape[1]) - x, index)
        behind = surface.grey if surface else 255 * (style.look.grey < 170)  # else whichever is least like the cloth
        target = behind if kind == "hole" else block * SHARE_OF_LIGHT[kind]
        planted = np.rint(block + cover * (target - block.astype(np.float32))).astype(np.uint8)
        weave = NO_WEAVE * style.look.least_detail * style.look.detail * min(style.look.details)
        tile = replace(whole_tile(planted), placement=placement)
        found = detector.inspect(replace(tile, background=(surface, surface) if surface else None, weave=weave))
        fragments = found.fragments + found.openings
        scores.append(max((fragment.score for fragment in fragments if _near(fragment.box, x, y)), default=0.0))
    return scores


def _cover(kind: str, size_mm: float, scale: Scale, ys: np.ndarray, xs: np.ndarray, index: int) -> np.ndarray:
    """How much of each pixel the defect covers. Lines run along warp and weft in turn."""
    along, across = np.abs(ys[:, None]) * scale.mm_per_line, np.abs(xs[None, :]) * scale.mm_per_px
    if kind == "line":
        aside, ahead = (across, along) if index % 2 else (along, across)
        inside = np.minimum(size_mm / 2 - aside, LINE_LENGTH_MM / 2 - ahead)
    else:
        inside = size_mm / 2 - np.hypot(along, across)
    return np.asarray(np.clip(inside / scale.mm_per_px + 0.5, 0, 1))


def _near(box: Box, x: float, y: float) -> bool:
    return box.x - NEAR_PX <= x <= box.end_x + NEAR_PX and box.line - NEAR_PX <= y <= box.end_line + NEAR_PX
