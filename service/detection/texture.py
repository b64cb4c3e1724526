"""What the two published detectors share: they score features of the cloth against a taught background.

A yarn's fault changes a whole row or column of features in the same way, so their mean shows it better than any
one of them. Each detector therefore has three channels: as it is, along the warp and along the weft.
"""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from weftscan.kernels.jit import F32, F64
from weftscan.kernels.lowrank import distances, ordinary, whitening
from weftscan.kernels.scoring import calm_marked, own_level
from weftscan.kernels.shading import CELL
from weftscan.service.detection.area import PATCH, Area, Axis, Mask, Response, level_of
from weftscan.service.detection.contract import Detector, TeachingCloth
from weftscan.service.styles.style import State

COARSE_PITCH_PX, COARSE_REPEAT_PX = 10, 48
CAMERA_BORDER_PX = 64
RIM_CELLS = 2  # features this near a block's border see past it
TRUST_AT_OUTLINES = 0.25


@dataclass(frozen=True, eq=False)
class FeatureMap:
    channel: str
    features: F32  # (features, rows, columns)
    rows: Axis
    columns: Axis

    def response(self, matrix: F32, area: Area) -> Response:
        size, *shape = self.features.shape
        values = distances(matrix, self.features.reshape(size, -1)).reshape(shape)
        level = level_of(values, self.rows, self.columns)
        for x in area.tile.camera_borders:
            # Two lenses never focus alike, so texture takes a step here.
            place = x - area.box.x - self.columns.size // 2
            own_level(values, self.columns.starts, place - CAMERA_BORDER_PX, place + CAMERA_BORDER_PX, level)
        return Response(self.channel, values, level, self.rows, self.columns)


class TextureDetector(Detector):
    """Its state holds, under each channel's name, the matrix that turns features into distances from good cloth."""

    def layout(self, cloth: TeachingCloth) -> State:
        """What `features` needs to know. The cloth is at the working scale."""
        return {}

    @abstractmethod
    def features(self, area: Area, state: State) -> Iterator[FeatureMap]: ...

    @abstractmethod
    def background(self, samples: F32) -> F32 | F64:
        """From feature vectors, as columns, some of which may be of defects, to those of good cloth."""

    def fit(self, cloth: TeachingCloth) -> State:
        if halved := _is_coarse(cloth):
            across, along = (repeat and repeat / 2 for repeat in cloth.repeat_px)
            blocks = [area.halved for area in cloth.blocks]
            flaws = [
                mask[::2, ::2][: area.cells[0], : area.cells[1]] for area, mask in zip(blocks, cloth.flaws, strict=True)
            ]
            cloth = TeachingCloth(blocks, flaws, (across, along), cloth.pitch_px // 2)
        state, samples = self.layout(cloth) | {"halved": np.array(halved)}, defaultdict(list)
        for area, mask in zip(cloth.blocks, cloth.flaws, strict=True):
            for view in self.features(area, state):
                samples[view.channel].append(_clear_of(view, mask))
        joined = {channel: np.hstack(parts) for channel, parts in samples.items()}
        return state | {
            name: _distance_matrix(self.background(part)) for name, part in joined.items() if part.shape[1] >= 8
        }

    def respond(self, area: Area, state: State) -> Iterator[Response]:
        if state["halved"] and min(area.box.width, area.box.lines) < 4 * PATCH:
            return
        working = area.halved if state["halved"] else area
        for view in self.features(working, state):
            if view.channel in state:
                found = view.response(state[view.channel], working)
                if state["halved"]:
                    found = replace(found, rows=found.rows.doubled(), columns=found.columns.doubled())
                _calm_outlines(found, area)
                yield found


def _calm_outlines(response: Response, area: Area) -> None:
    """Dividing a pattern's outline out disturbs the weave under it, so what is found there counts for less."""
    if (outlines := area.tile.outlines) is None or response.level is None:
        return
    cells = np.ascontiguousarray(outlines[area.box.line // CELL :, area.box.x // CELL :])
    calm_marked(response.values, response.level, cells, response.rows.spans, response.columns.spans, TRUST_AT_OUTLINES)


def _distance_matrix(background: F32 | F64) -> F32:
    """A flaw that repeats passes for background, so what still stands out is left out, a few times over."""
    matrix = whitening(background)
    for _ in range(3):
        matrix = whitening(background[:, ordinary(np.linalg.norm(matrix @ background, axis=0), 3)])
    return matrix


def _is_coarse(cloth: TeachingCloth) -> bool:
    """Whether its yarns or its repeat are too large for the features, and there is room to work at half the size."""
    coarse = max(repeat or 0 for repeat in cloth.repeat_px) > COARSE_REPEAT_PX
    coarse |= cloth.pitch_px >= COARSE_PITCH_PX and not all(cloth.repeat_px)  # with a repeat, that is a motif's pitch
    return coarse and min(cloth.blocks[0].box.width, cloth.blocks[0].box.lines) >= 8 * PATCH


def _clear_of(view: FeatureMap, flaws: Mask) -> F32:
    """The view's feature vectors that touch neither a flaw nor the border, as columns."""
    spoilt = np.pad(flaws[RIM_CELLS:-RIM_CELLS, RIM_CELLS:-RIM_CELLS], RIM_CELLS, constant_values=True)
    sums = np.pad(spoilt.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    (top, bottom), (left, right) = view.rows.spans[:, :, None], view.columns.spans
    return view.features[:, sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] == 0]
