"""The two published detectors. Each describes the cloth by features, and scores them against a taught background.

A yarn's fault changes a whole row or column of features in the same way, so their mean shows it better than any
one of them. Each detector therefore has three views: as it is, along the warp and along the weft.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from kernels import mcderf, rccr
from kernels.filters import GREY_ONE, SHARP, fixed_gaussian, gaussian, pool_stack, smooth, smooth_stack
from kernels.jit import F32
from kernels.lowrank import distances
from kernels.scoring import own_level, ranked
from service.inspection.area import PATCH, Area, Axis, Response, axis, level_of

GREY = fixed_gaussian(1.25)  # of 32 px
UNITS_ALONG_A_YARN = gaussian(1.5)
NEIGHBOURING_UNITS = 8
NEIGHBOURING_GROUPS = 5  # of so many units
PATCHES_ALONG_A_YARN = 4
PICKS = gaussian(0.8)  # of those groups of patches
EVERY_BYTE = np.uint64(0x0101_0101_0101_0101)  # repeats a grey for the eight columns of a cell
RIM_PATCHES = 2  # an error at the border would add up along it like a defect, so the means leave these out
SEAM_PX = 64
MIRRORED = 0.7  # where cloth is mirrored it counts twice in a mean


@dataclass(frozen=True, eq=False)
class View:
    channel: str
    features: F32  # (features, rows, columns)
    rows: Axis
    columns: Axis

    def response(self, whitening: F32, area: Area) -> Response:
        size, *shape = self.features.shape
        values = distances(whitening, self.features.reshape(size, -1)).reshape(shape)
        level = level_of(values, self.rows, self.columns)
        for x in area.tile.seams:
            # Two lenses never focus alike, so texture takes a step here.
            place = x - area.box.x - self.columns.size // 2
            own_level(values, self.columns.starts, place - SEAM_PX, place + SEAM_PX, level)
        return Response(self.channel, values, level, self.rows, self.columns)


def rccr_views(area: Area, unit_px: tuple[int, int]) -> Iterator[View]:
    """How the histograms of the units that cover the area's core differ from those of the units round them.

    The grey threshold is the mean of the cloth nearby. One threshold for the whole image, as published, turns every
    drift of the light into a change of pattern.
    """
    (width, height), box, (first, end) = unit_px, area.box, area.core
    if width + rccr.BEYOND > box.width or height + rccr.BEYOND > box.lines:
        return
    rows = axis(first, -((first - end) // height), height, box.lines)
    columns = axis(0, -(-box.width // width), width, box.width)
    coarse = area.pyramid[4]
    grey = smooth(coarse, GREY, GREY)[np.minimum((rows.starts + height // 2) // 32, len(coarse) - 1)]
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
    yield View("rccr", changes, rows, columns)
    yield View("rccr warp", smooth_stack(changes, UNITS_ALONG_A_YARN, SHARP), rows, columns)
    yield View("rccr weft", smooth_stack(changes, SHARP, UNITS_ALONG_A_YARN), rows, columns)


def _patch_rows(area: Area) -> range:
    end = min(-(-area.core[1] // PATCH), area.box.lines // PATCH)
    return range(min(area.core[0] // PATCH, end - 1), end)


def patch_features(area: Area, orientations: int) -> F32:
    """The McDerf features (orientations, taps, rows, columns) of the patches that cover the area's core."""
    rows = _patch_rows(area)
    maps = mcderf.orientation_maps(area.lines, area.box.x, area.box.width)
    return mcderf.features(maps[:orientations], rows.start, len(rows))


def low_rank_views(area: Area) -> Iterator[View]:
    box, patch_rows, group = area.box, _patch_rows(area), PATCHES_ALONG_A_YARN
    features = patch_features(area, mcderf.INDEPENDENT)
    features = features.reshape(-1, *features.shape[2:])
    count, width = features.shape[1:]
    top, rim = patch_rows.start * PATCH, RIM_PATCHES * PATCH
    rows = axis(top, count, PATCH, box.lines)
    yield View("low-rank", features, rows, axis(0, width, PATCH, box.width))
    # Rows without a halo see mirrored cloth too.
    first, end = int(not patch_rows.start), count - (patch_rows.stop == box.lines // PATCH)
    inner = (first, end, RIM_PATCHES, width - RIM_PATCHES)
    if count >= group and width > 2 * RIM_PATCHES:
        ends = mcderf.group_sums(features, inner, group, 1)
        groups = axis(top, ends.shape[1], group * PATCH, box.lines)
        yield View("low-rank warp", ends, groups, axis(rim, ends.shape[2], PATCH, box.width))
    if width >= 2 * RIM_PATCHES + group:
        picks = smooth_stack(mcderf.group_sums(features, inner, 1, group), SHARP, PICKS)
        picks[:, :, :: max(picks.shape[2] - 1, 1)] *= MIRRORED
        yield View("low-rank weft", picks, rows, axis(rim, picks.shape[2], group * PATCH, box.width))


def views(area: Area, unit_px: tuple[int, int]) -> list[View]:
    return [*rccr_views(area, unit_px), *low_rank_views(area)]
