"""Learns the repeat and the two published detectors' backgrounds from blocks of cloth that may all hold defects."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from kernels import lowrank, mcderf, rccr
from kernels.interlacing import pitch
from kernels.jit import F32
from kernels.period import find_repeat
from service.inspection.area import Area
from service.inspection.likeness import slant
from service.inspection.style import Texture
from service.inspection.textures import View, patch_features, views
from service.inspection.usual import Mask, Usual, measure_usual

REPEAT_BLOCKS = 12
UNIT_PX = (20, 24, 32)  # least, without a repeat, and greatest unless one repeat is larger
ROUNDS = 3  # each finds the defects with the backgrounds of the round before, and learns without them
RIM_CELLS = 2  # features this near a block's border see past it


def learn_backgrounds(blocks: list[Area]) -> Usual:
    pieces = [area.pixels for area in blocks]
    across, along = find_repeat(pieces[:REPEAT_BLOCKS])
    unit = _unit(across, blocks[0].box.width), _unit(along, blocks[0].box.lines)
    texture = Texture((across, along), unit, pitch(pieces), float(np.median([slant(piece) for piece in pieces])), {})
    seen = [views(area, unit) for area in blocks]
    flaws = [_sparse_cells(area) for area in blocks]
    for remaining in reversed(range(ROUNDS)):
        samples = defaultdict(list)
        for block, mask in zip(seen, flaws, strict=True):
            for view in block:
                samples[view.channel].append(_clear_of(view, mask))
        joined = {channel: np.hstack(parts) for channel, parts in samples.items()}
        whitening = {channel: lowrank.whitening(part) for channel, part in joined.items() if part.shape[1] >= 8}
        usual = measure_usual(blocks, flaws, replace(texture, whitening=whitening))
        if remaining:
            flaws = [usual.flaws(usual.cells(area)) for area in blocks]
    return usual


def _unit(repeat: float | None, room: int) -> int:
    """A whole number of repeats that is as nearly a whole number of pixels as a small unit allows."""
    least, default, greatest = UNIT_PX
    if repeat is None or round(repeat) > min(room - rccr.BEYOND, rccr.LARGEST_UNIT):
        return default
    fewest = int(np.ceil(least / repeat))
    sizes = [n * repeat for n in range(fewest, max(fewest, int(greatest / repeat)) + 1)]
    return round(min(sizes, key=lambda size: abs(size - round(size))))


def _sparse_cells(block: Area) -> Mask:
    """What the joint low-rank decomposition of the block takes for defects."""
    features = patch_features(block, mcderf.ORIENTATIONS)[:, :, 1:-1, 1:-1]
    _, sparse = lowrank.decompose(features.reshape(*features.shape[:2], -1).astype(np.float64))
    salient = ~lowrank.ordinary(lowrank.saliency(sparse), 4).reshape(features.shape[2:])
    return np.pad(salient, 1).repeat(mcderf.PATCH_CELLS, axis=0).repeat(mcderf.PATCH_CELLS, axis=1)


def _clear_of(view: View, flaws: Mask) -> F32:
    """The view's feature vectors that touch neither a flaw nor the border, as columns."""
    spoilt = np.pad(flaws[RIM_CELLS:-RIM_CELLS, RIM_CELLS:-RIM_CELLS], RIM_CELLS, constant_values=True)
    sums = np.pad(spoilt.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    (top, bottom), (left, right) = view.rows.spans[:, :, None], view.columns.spans
    return view.features[:, sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left] == 0]
