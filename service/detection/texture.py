"""What the two published detectors share: they score features of the cloth against a taught background.

A yarn's fault changes a whole row or column of features in the same way, so their mean shows it better than any
one of them. Each detector therefore has three channels: as it is, along the warp and along the weft.
"""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from weftscan.kernels import lowrank
from weftscan.kernels.jit import F32
from weftscan.kernels.lowrank import distances
from weftscan.kernels.scoring import own_level
from weftscan.service.detection.area import Area, Axis, Mask, Response, level_of
from weftscan.service.detection.contract import Detector, TeachingCloth
from weftscan.service.styles.style import State

CAMERA_BORDER_PX = 64
RIM_CELLS = 2  # features this near a block's border see past it


@dataclass(frozen=True, eq=False)
class FeatureMap:
    channel: str
    features: F32  # (features, rows, columns)
    rows: Axis
    columns: Axis

    def response(self, whitening: F32, area: Area) -> Response:
        size, *shape = self.features.shape
        values = distances(whitening, self.features.reshape(size, -1)).reshape(shape)
        level = level_of(values, self.rows, self.columns)
        for x in area.tile.camera_borders:
            # Two lenses never focus alike, so texture takes a step here.
            place = x - area.box.x - self.columns.size // 2
            own_level(values, self.columns.starts, place - CAMERA_BORDER_PX, place + CAMERA_BORDER_PX, level)
        return Response(self.channel, values, level, self.rows, self.columns)


class TextureDetector(Detector):
    """Its state holds, under each channel's name, the matrix that turns features into distances from good cloth."""

    def layout(self, cloth: TeachingCloth) -> State:
        """What `features` needs to know."""
        return {}

    @abstractmethod
    def features(self, area: Area, state: State) -> Iterator[FeatureMap]: ...

    def fit(self, cloth: TeachingCloth) -> State:
        state, samples = self.layout(cloth), defaultdict(list)
        for area, flaws in zip(cloth.blocks, cloth.flaws, strict=True):
            for view in self.features(area, state):
                samples[view.channel].append(_clear_of(view, flaws))
        joined = {channel: np.hstack(parts) for channel, parts in samples.items()}
        return state | {channel: lowrank.whitening(part) for channel, part in joined.items() if part.shape[1] >= 8}

    def respond(self, area: Area, state: State) -> Iterator[Response]:
        return (
            view.response(state[view.channel], area) for view in self.features(area, state) if view.channel in state
        )


def _clear_of(view: FeatureMap, flaws: Mask) -> F32:
    """The view's feature vectors that touch neither a flaw nor the border, as columns."""
    spoilt = np.pad(flaws[RIM_CELLS:-RIM_CELLS, RIM_CELLS:-RIM_CELLS], RIM_CELLS, constant_values=True)
    sums = np.pad(spoilt.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    (top, bottom), (left, right) = view.rows.spans[:, :, None], view.columns.spans
    return view.features[:, sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] == 0]
