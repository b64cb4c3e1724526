"""McDerf features of each patch, against the low-rank background of the teaching cloth."""

from collections.abc import Iterator

import numpy as np

from weftscan.kernels import lowrank, mcderf
from weftscan.kernels.filters import SHARP, gaussian, smooth_stack
from weftscan.kernels.jit import F32, F64
from weftscan.service.detection.area import PATCH, Area, axis
from weftscan.service.detection.contract import Channel
from weftscan.service.detection.texture import FeatureMap, TextureDetector
from weftscan.service.styles.style import State

MOST_PATCHES = 5000  # in the decomposition
PATCHES_ALONG_A_YARN = 4
PICKS = gaussian(0.8)  # of those groups of patches
RIM_PATCHES = 2  # an error at the border would add up along it like a defect, so the means leave these out


class LowRank(TextureDetector):
    name = "low-rank"
    channels = (
        Channel("low-rank", response=1.0, allowance=1.1, style_cue="structure"),
        Channel("low-rank warp", response=2.2, allowance=1.5, lies="warp"),
        Channel("low-rank weft", response=1.6, allowance=1.3, lies="weft"),
    )

    def background(self, samples: F32) -> F64:
        """The joint decomposition's low-rank part, and as much of the sparse part as ordinary patches have."""
        chosen = samples[:, :: -(-samples.shape[1] // MOST_PATCHES)].astype(np.float64)
        low, sparse = lowrank.decompose(chosen.reshape(mcderf.INDEPENDENT, -1, chosen.shape[1]))
        return np.asarray(low + sparse * lowrank.ordinary(lowrank.saliency(sparse), 4)).reshape(chosen.shape)

    def features(self, area: Area, state: State) -> Iterator[FeatureMap]:
        return _feature_maps(area)


def _patch_rows(area: Area) -> range:
    end = min(-(-area.core[1] // PATCH), area.box.lines // PATCH)
    return range(min(area.core[0] // PATCH, end - 1), end)


def _patch_features(area: Area) -> F32:
    """The McDerf features (orientations, taps, rows, columns) of the patches that cover the area's core."""
    rows = _patch_rows(area)
    maps = mcderf.orientation_maps(area.lines, area.box.x, area.box.width)
    return mcderf.features(maps[: mcderf.INDEPENDENT], rows.start, len(rows))


def _feature_maps(area: Area) -> Iterator[FeatureMap]:
    box, patch_rows, group = area.box, _patch_rows(area), PATCHES_ALONG_A_YARN
    features = _patch_features(area)
    features = features.reshape(-1, *features.shape[2:])
    count, width = features.shape[1:]
    top, rim = patch_rows.start * PATCH, RIM_PATCHES * PATCH
    rows = axis(top, count, PATCH, box.lines)
    yield FeatureMap("low-rank", features, rows, axis(0, width, PATCH, box.width))
    # Rows without a halo see mirrored cloth too.
    first, end = int(not patch_rows.start), count - (patch_rows.stop == box.lines // PATCH)
    inner = (first, end, RIM_PATCHES, width - RIM_PATCHES)
    if count >= group and width > 2 * RIM_PATCHES:
        ends = mcderf.group_sums(features, inner, group, 1)
        groups = axis(top, ends.shape[1], group * PATCH, box.lines)
        yield FeatureMap("low-rank warp", ends, groups, axis(rim, ends.shape[2], PATCH, box.width))
    if width >= 2 * RIM_PATCHES + group and first < end:
        picks = smooth_stack(
            np.ascontiguousarray(mcderf.group_sums(features, inner, 1, group)[:, first:end]), SHARP, PICKS
        )
        rows = axis(top + first * PATCH, end - first, PATCH, box.lines)
        yield FeatureMap("low-rank weft", picks, rows, axis(rim, picks.shape[2], group * PATCH, box.width))
