"""How well a style sees: standard defects are planted in teaching cloth, and it has to find them."""

import numpy as np

from drivers.camera import Scale
from kernels.jit import U8
from service.inspection.detector import Detector, whole_tile
from service.inspection.style import Style

# A hole's or a stain's diameter, and a line's width.
SIZES_MM = {"hole": (1, 1.5, 2, 3, 5, 8), "line": (0.3, 0.5, 1, 2), "stain": (2, 3, 5, 10, 20)}
LINE_LENGTH_MM = 25
SHARE_OF_LIGHT = {"line": 0.6, "stain": 0.75}
PLACES = 8
MISSES_ALLOWED = 1
NEAR_PX = 24


def smallest_found(style: Style, blocks: list[U8], background: int) -> dict[str, float | None]:
    """For each kind, the least size that is found, with all the sizes above it that fit the cloth."""
    detector = Detector(style)
    smallest: dict[str, float | None] = dict.fromkeys(SIZES_MM)
    for kind, sizes in SIZES_MM.items():
        room_mm = min(len(blocks[0]) * style.scale.mm_per_line, blocks[0].shape[1] * style.scale.mm_per_px) / 3
        for size in sorted((size for size in sizes if size <= room_mm), reverse=True):
            places = np.random.default_rng(0).uniform(0.3, 0.7, (PLACES, 2))
            misses = 0
            for index, place in enumerate(places):
                block = blocks[index % len(blocks)]
                y, x = place * block.shape
                cover = _cover(kind, size, style.scale, np.arange(len(block)) - y, np.arange(block.shape[1]) - x, index)
                target = background if kind == "hole" else block * SHARE_OF_LIGHT[kind]
                planted = np.rint(block + cover * (target - block.astype(np.float32))).astype(np.uint8)
                misses += not _found(detector, planted, x, y)
            if misses > MISSES_ALLOWED:
                break
            smallest[kind] = float(size)
    return smallest


def _cover(kind: str, size_mm: float, scale: Scale, ys: np.ndarray, xs: np.ndarray, index: int) -> np.ndarray:
    """How much of each pixel the defect covers. Lines run along warp and weft in turn."""
    along, across = np.abs(ys[:, None]) * scale.mm_per_line, np.abs(xs[None, :]) * scale.mm_per_px
    if kind == "line":
        aside, ahead = (across, along) if index % 2 else (along, across)
        inside = np.minimum(size_mm / 2 - aside, LINE_LENGTH_MM / 2 - ahead)
    else:
        inside = size_mm / 2 - np.hypot(along, across)
    return np.asarray(np.clip(inside / scale.mm_per_px + 0.5, 0, 1))


def _found(detector: Detector, block: U8, x: float, y: float) -> bool:
    boxes = (fragment.box for fragment in detector.inspect(whole_tile(block)).fragments if fragment.score >= 1)
    return any(b.x - NEAR_PX <= x <= b.end_x + NEAR_PX and b.line - NEAR_PX <= y <= b.end_line + NEAR_PX for b in boxes)
