"""The contrast detector: marks and lines against the cloth round them, and shades against the cloth before."""

from collections.abc import Iterator

import cv2
import numpy as np

from weftscan.kernels import interlacing
from weftscan.kernels.filters import GREY_ONE, contrast, fixed_gaussian, gaussian, halve, pool, smooth
from weftscan.kernels.jit import F32
from weftscan.kernels.shading import CELL
from weftscan.kernels.stains import PAD, REACH, blobs_and_streaks
from weftscan.service.detection.area import Area, Response, axis, level_of
from weftscan.service.detection.contract import Channel, Detector, TeachingCloth
from weftscan.service.model import OVERVIEW_PX
from weftscan.service.styles.style import State

# Each in the pixels of the pyramid level that it is applied to.
BLUR = fixed_gaussian(1.1)  # the least that hides a weave
YARN = fixed_gaussian(0.8)
BOX = fixed_gaussian(100)
GREY_FLOOR = 4  # keeps shares of a very dark grey calm
JERK = 3  # in places, a jerk is this many times as strong as its rise in a row's median
SPOT_CELLS = 4  # a spot ends within this many cells along the warp
STRONGEST_WRINKLE = 0.07  # as a spot's response; what is stronger is a thick line
FLANKS = np.array([[1, 1, 0, 0, 0, 1, 1]], np.uint8)  # in cells
SIGNS = ("dark", "bright")
BROAD = {  # by size in px, in the order of `blobs_and_streaks`
    size: [f"{sign} {wide}{shape}" for shape in ("stain", "streak") for sign in SIGNS]
    for size, wide in ((48, ""), (96, "wide "))
}


class Contrast(Detector):
    name = "contrast"
    channels = (
        Channel("dark speck", 6, style_cue="grain"),
        Channel("bright speck", 6),
        *(Channel(f"{sign} spot", 14, 0.65) for sign in SIGNS),
        Channel("dark warp", 16, 0.5, 1.2, lies="warp"),
        Channel("bright warp", 16, 0.5, 1.4, lies="warp"),  # the ridge of a wrinkle catches the light
        *(Channel(f"{sign} weft", 24, 0.16, 1.2, lies="weft") for sign in SIGNS),
        Channel("dark pick", 24, 0.6, 1.2, lies="weft"),
        *(Channel(name, size, spreads=size > 48) for size, names in BROAD.items() for name in names[:2]),
        Channel("dark streak", 48, allowance=1.2),
        Channel("bright streak", 48, allowance=1.4),
        *(Channel(name, 96, allowance=1.4) for name in BROAD[96][2:]),
        Channel("shade", 192, 3.0),
    )

    def fit(self, cloth: TeachingCloth) -> State:
        return {"pitch_px": np.array(cloth.pitch_px)}

    def respond(self, area: Area, state: State) -> Iterator[Response]:
        yield from _fine_marks(area, int(state["pitch_px"]))
        yield from _broad_marks(area)
        yield from _shades(area)


def _fine_marks(area: Area, pitch_px: int) -> Iterator[Response]:
    """Differences of Gaussians, each with its local level, since focus changes how much of the weave gets through."""
    half, quarter, cells, coarse = area.pyramid
    picks = interlacing.picks(area.lines, area.box.x, area.box.width, pitch_px)
    maps = {
        "speck": contrast(half, BLUR, BLUR, smooth(cells, BLUR, BLUR), (4, 4), (4, 4)),
        "spot": contrast(quarter, BLUR, BLUR, smooth(coarse, BLUR, BLUR), (4, 4), (2, 2)),
        "warp": contrast(pool(half, 4, 1), BOX, YARN, smooth(cells, BOX, BLUR), (1, 4), (1, 4)),
        "weft": contrast(pool(half, 1, 8), YARN, BOX, smooth(pool(cells, 1, 2), BLUR, BOX), (4, 1), (4, 1)),
        "pick": contrast(picks, BLUR, BOX, smooth(pool(picks, 4, 1), BLUR, BOX), (4, 1), (4, 1)),
    }
    # In each column, from the cloth round it, which a mark hardly moves.
    greys = cv2.blur(pool(coarse, len(coarse), 1).astype(np.float32), (9, 1)) / GREY_ONE + GREY_FLOOR
    for name, parts in maps.items():
        parts *= 1 / cv2.resize(greys, (parts.shape[2], 1))
        bright, dark, magnitudes = parts
        rows = axis(0, len(dark), CELL, area.box.lines)
        columns = axis(0, dark.shape[1], area.box.width // dark.shape[1], area.box.width)
        level = level_of(magnitudes, rows, columns)
        if name in ("spot", "warp"):
            dark, bright = _without_flanks(dark, bright, level), _without_flanks(bright, dark, level)
        if name == "spot":
            dark, bright = _without_wrinkles(dark, level), _without_wrinkles(bright, level)
        if name == "pick":
            yield Response("dark pick", dark - _jerks(dark), level, rows, columns)
        else:
            yield Response(f"dark {name}", dark, level, rows, columns)
            yield Response(f"bright {name}", bright, level, rows, columns)


def _without_wrinkles(values: F32, level: F32) -> F32:
    """Less what goes on along the warp both ways, beyond the weave's own noise. The warp channels judge that."""
    padded = np.pad(values, ((SPOT_CELLS, SPOT_CELLS), (0, 0)))
    lasting = np.minimum(padded[: -2 * SPOT_CELLS], padded[2 * SPOT_CELLS :])
    return np.asarray(values - np.clip(lasting - level, 0, STRONGEST_WRINKLE))


def _without_flanks(values: F32, opposite: F32, level: F32) -> F32:
    """Less what has its opposite a little to one side. A wrinkle is light beside dark, and a yarn is one of the two."""
    beside = cv2.dilate(opposite, FLANKS)
    return np.asarray(values - np.maximum(beside - 4 * level, 0))


def _jerks(values: F32) -> F32:
    """A jerk of the cloth stretches the weave on one scan line, all across. A pick is never that straight."""
    sample = values[:, ::4]
    middles = np.partition(sample, sample.shape[1] // 2)[:, sample.shape[1] // 2, None]
    jerks: F32 = JERK * np.maximum(middles - 2 * np.sort(middles, axis=0)[len(middles) // 2], 0)
    return jerks


def _broad_marks(area: Area) -> Iterator[Response]:
    # The median takes out specks, which on coarse cloth would drown a faint, wide stain.
    image = np.asarray(cv2.medianBlur(area.pyramid[2], 5), np.uint16)
    for size, names in BROAD.items():
        image = halve(image, 0, image.shape[1])
        grey = smooth(image, YARN, YARN).astype(np.float32) + GREY_FLOOR * GREY_ONE
        rows, columns = (
            axis(0, len(grey), size // REACH, area.box.lines),
            axis(0, grey.shape[1], size // REACH, area.box.width),
        )
        for name, values in zip(names, blobs_and_streaks(np.pad(grey, PAD, "edge")), strict=True):
            yield Response(name, values, None, rows, columns)


def _shades(area: Area) -> Iterator[Response]:
    """Changes too wide for any filter within a tile."""
    box, side = area.box, OVERVIEW_PX
    top, left = -(-box.line // side), -(-box.x // side)
    drift = np.ascontiguousarray(area.tile.drift[top : box.end_line // side, left : box.end_x // side])
    if drift.size:
        rows = axis(top * side - box.line, len(drift), side, box.lines)
        columns = axis(left * side - box.x, drift.shape[1], side, box.width)
        yield Response("shade", np.abs(smooth(drift, gaussian(1.5), gaussian(1.5))), None, rows, columns)
