"""RCCR: histograms of binary patterns in units of one repeat, against those of the units round them."""

from collections.abc import Iterator

import cv2
import numpy as np

from weftscan.kernels import rccr
from weftscan.kernels.filters import GREY_ONE, SHARP, fixed_gaussian, gaussian, pool_stack, smooth, smooth_stack
from weftscan.kernels.jit import F32
from weftscan.kernels.scoring import ranked
from weftscan.service.detection.area import Area, axis
from weftscan.service.detection.contract import Channel, TeachingCloth
from weftscan.service.detection.texture import FeatureMap, TextureDetector
from weftscan.service.styles.style import State

GREY = fixed_gaussian(1.5), fixed_gaussian(0.6)  # along and across, of 16 px
UNITS_ALONG_A_YARN = gaussian(1.5)
NEIGHBOURING_UNITS = 8
NEIGHBOURING_GROUPS = 5  # of so many units
EVERY_BYTE = np.uint64(0x0101_0101_0101_0101)  # repeats a grey for the eight columns of a cell
UNIT_PX = (20, 24, 32)  # least, without a repeat, and greatest unless one repeat is larger


class Rccr(TextureDetector):
    name = "rccr"
    channels = (
        Channel("rccr", response=5.5, allowance=1.6, style_cue="pattern"),
        Channel("rccr warp", response=5.5, allowance=1.6, lies="warp"),
        Channel("rccr weft", response=5.5, allowance=1.6, lies="weft"),
    )

    def background(self, samples: F32) -> F32:
        return samples

    def layout(self, cloth: TeachingCloth) -> State:
        (across, along), box = cloth.repeat_px, cloth.blocks[0].box
        return {"unit_px": np.array([_unit(across, box.width), _unit(along, box.lines)])}

    def features(self, area: Area, state: State) -> Iterator[FeatureMap]:
        if not area.tile.barred:  # a seam shifts the median that units are compared with, so all would stand out
            yield from _changes(area, unit_px(state))


def unit_px(state: State) -> tuple[int, int]:
    """Across and along."""
    across, along = state["unit_px"].tolist()
    return across, along


def _unit(repeat: float | None, room: int) -> int:
    """A whole number of repeats that is as nearly a whole number of pixels as a small unit allows."""
    least, default, greatest = UNIT_PX
    if repeat is None or round(repeat) > min(room - rccr.BEYOND, rccr.LARGEST_UNIT):
        return default
    fewest = int(np.ceil(least / repeat))
    sizes = [n * repeat for n in range(fewest, max(fewest, int(greatest / repeat)) + 1)]
    return round(min(sizes, key=lambda size: abs(size - round(size))))


def _changes(area: Area, unit_px: tuple[int, int]) -> Iterator[FeatureMap]:
    """How the histograms of the units that cover the area's core differ from those of the units round them.

    The grey threshold is the mean of the cloth nearby. One threshold for the whole image, as published, turns every
    drift of the light into a change of pattern.
    """
    (width, height), box, (first, end) = unit_px, area.box, area.core
    if width + rccr.BEYOND > box.width or height + rccr.BEYOND > box.lines:
        return
    rows = axis(first, -((first - end) // height), height, box.lines)
    columns = axis(0, -(-box.width // width), width, box.width)
    coarse = area.pyramid[3]
    grey = smooth(coarse, *GREY)[np.minimum((rows.starts + height // 2) // 16, len(coarse) - 1)]
    by_cell = cv2.resize(grey, (area.cells[1], len(grey))) // GREY_ONE
    levels = (by_cell.astype(np.uint64) * EVERY_BYTE).view(np.uint8)
    changes = rccr.histograms(area.lines, box.x, levels, rows.starts, columns.starts, height, width)
    pooled = pool_stack(changes, NEIGHBOURING_UNITS).transpose(1, 0, 2).reshape(len(grey), -1)
    groups = ranked(np.ascontiguousarray(pooled), len(grey) // 2).reshape(rccr.BINS, -1)
    # A median across too, or a large hole would shift the usual value of the cloth beside it.
    count = groups.shape[1]
    window = min(NEIGHBOURING_GROUPS, count)
    near = np.clip(np.arange(count) - window // 2, 0, count - window) + np.arange(window)[:, None]
    usual = ranked(groups[:, near].transpose(1, 0, 2).reshape(window, -1).copy(), window // 2)
    changes -= cv2.resize(usual.reshape(groups.shape), (changes.shape[2], rccr.BINS))[:, None]
    yield FeatureMap("rccr", changes, rows, columns)
    yield FeatureMap("rccr warp", smooth_stack(changes, UNITS_ALONG_A_YARN, SHARP), rows, columns)
    yield FeatureMap("rccr weft", smooth_stack(changes, SHARP, UNITS_ALONG_A_YARN), rows, columns)
