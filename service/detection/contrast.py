"""The contrast detector: marks and lines against the cloth round them, and shades against the cloth before."""

from collections.abc import Iterator

import cv2
import numpy as np

from weftscan.kernels import interlacing
from weftscan.kernels.filters import GREY_ONE, contrast, fixed_gaussian, gaussian, halve, pool, smooth
from weftscan.kernels.jit import F32
from weftscan.kernels.scoring import middle
from weftscan.kernels.shading import CELL
from weftscan.kernels.stains import REACH, blobs_and_streaks, smears
from weftscan.kernels.wrinkles import lower_flanked, lower_lasting
from weftscan.service.detection.area import Area, Axis, Response, axis, level_of
from weftscan.service.detection.contract import Channel, Detector, TeachingCloth
from weftscan.service.model import OVERVIEW_PX
from weftscan.service.styles.style import State

# Each in the pixels of the pyramid level that it is applied to.
BLUR = fixed_gaussian(1.1)  # the least that hides a weave
YARN = fixed_gaussian(0.8)
BOX = fixed_gaussian(100)
SHADE = gaussian(1.5)
GREY_FLOOR = 4 * GREY_ONE  # keeps shares of a very dark grey calm
JERK = 3  # in places, a jerk is this many times as strong as its rise in a row's median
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
        Channel("bright warp", 16, 0.55, 1.55, lies="warp"),  # the ridge of a wrinkle catches the light
        *(Channel(f"{sign} weft", 24, 0.16, 1.2, lies="weft") for sign in SIGNS),
        Channel("dark pick", 24, 0.6, 1.2, lies="weft"),
        Channel("smear", 32, 0.85, 1.35, spreads=False),
        *(Channel(f"{sign} stain", 48, 1.1, 1.1, spreads=False) for sign in SIGNS),
        *(Channel(f"{sign} wide stain", 96) for sign in SIGNS),
        Channel("dark streak", 48, allowance=1.2),
        Channel("bright streak", 48, allowance=1.4),
        *(Channel(f"{sign} wide streak", 96, allowance=1.4) for sign in SIGNS),
        Channel("shade", 192, 3.0),
    )

    def fit(self, cloth: TeachingCloth) -> State:
        return {"pitch_px": np.array(cloth.pitch_px)}

    def respond(self, area: Area, state: State) -> Iterator[Response]:
        gains = _gains(area)
        yield from _fine_marks(area, gains, int(state["pitch_px"]))
        yield from _broad_marks(area, gains[CELL])
        yield from _shades(area)


def _gains(area: Area) -> dict[int, F32]:
    """One over the grey round each column, which a mark hardly moves; by the columns' width in px."""
    gains = np.asarray(1 / (cv2.blur(area.greys[None], (9, 1)) + GREY_FLOOR), np.float32)
    return {CELL: np.asarray(cv2.resize(gains, (area.cells[1], 1))[0], np.float32), 2 * CELL: gains[0]}


def _differences(area: Area, gains: dict[int, F32], pitch_px: int) -> Iterator[tuple[str, F32]]:
    """Differences of Gaussians. Each is made when it is wanted, so that it is still in the processor's cache."""
    (half, quarter, cells, coarse), narrow, wide = area.pyramid, gains[CELL], gains[2 * CELL]
    yield "speck", contrast(half, (BLUR, BLUR), smooth(cells, BLUR, BLUR), (4, 4), (4, 4), narrow)
    yield "warp", contrast(pool(half, 4, 1), (BOX, YARN), smooth(cells, BOX, BLUR), (1, 4), (1, 4), narrow)
    yield "weft", contrast(pool(half, 1, 8), (YARN, BOX), smooth(pool(cells, 1, 2), BLUR, BOX), (4, 1), (4, 1), wide)
    yield "spot", contrast(quarter, (BLUR, BLUR), smooth(coarse, BLUR, BLUR), (4, 4), (2, 2), narrow)
    picks = interlacing.picks(area.lines, area.box.x, area.box.width, pitch_px)
    yield "pick", contrast(picks, (BLUR, BOX), smooth(pool(picks, 4, 1), BLUR, BOX), (4, 1), (4, 1), wide)


def _fine_marks(area: Area, gains: dict[int, F32], pitch_px: int) -> Iterator[Response]:
    """Each with its local level, since focus changes how much of the weave gets through."""
    for name, parts in _differences(area, gains, pitch_px):
        bright, dark, magnitudes = parts[0], parts[1], parts[2]
        rows, columns = _axes(area, dark, CELL, area.box.width // dark.shape[1])
        level = level_of(magnitudes, rows, columns)
        if name in ("spot", "warp"):
            lower_flanked(dark, bright, level)
        if name == "spot":
            lower_lasting(dark, level)
            lower_lasting(bright, level)
        if name == "pick":
            dark -= _jerks(dark)
        else:
            yield Response(f"bright {name}", bright, level, rows, columns)
        yield Response(f"dark {name}", dark, level, rows, columns)


def _axes(area: Area, values: F32, lines: int, width: int) -> tuple[Axis, Axis]:
    return axis(0, len(values), lines, area.box.lines), axis(0, values.shape[1], width, area.box.width)


def _jerks(values: F32) -> F32:
    """A jerk of the cloth stretches the weave on one scan line, all across. A pick is never that straight."""
    sample = values[:, ::4].copy()
    sample.partition(sample.shape[1] // 2)
    middles = sample[:, sample.shape[1] // 2, None]
    jerks: F32 = JERK * np.maximum(middles - 2 * middle(middles), 0)
    return jerks


def _broad_marks(area: Area, gains: F32) -> Iterator[Response]:
    depths = smears(smooth(area.pyramid[2], YARN, YARN), gains)
    yield Response("smear", depths, None, *_axes(area, depths, CELL, CELL))
    # The median takes out specks, which on coarse cloth would drown a faint, wide stain.
    image = np.asarray(cv2.medianBlur(area.pyramid[2], 5), np.uint16)
    for size, names in BROAD.items():
        image = halve(image, 0, image.shape[1])
        maps = blobs_and_streaks(smooth(image, YARN, YARN), GREY_FLOOR)
        rows, columns = _axes(area, maps[0], size // REACH, size // REACH)
        for index, name in enumerate(names):
            yield Response(name, maps[index], None, rows, columns)


def _shades(area: Area) -> Iterator[Response]:
    """Changes too wide for any filter within a tile."""
    box, side = area.box, OVERVIEW_PX
    top, left = -(-box.line // side), -(-box.x // side)
    drift = np.ascontiguousarray(area.tile.drift[top : box.end_line // side, left : box.end_x // side])
    if drift.size:
        rows = axis(top * side - box.line, len(drift), side, box.lines)
        columns = axis(left * side - box.x, drift.shape[1], side, box.width)
        yield Response("shade", np.abs(smooth(drift, SHADE, SHADE)), None, rows, columns)
