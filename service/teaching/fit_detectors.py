"""Fits every detector to blocks of cloth that may all hold defects."""

import numpy as np

from weftscan.kernels import lowrank, mcderf
from weftscan.service.detection import registry
from weftscan.service.detection.area import Area, Mask
from weftscan.service.detection.contract import TeachingCloth
from weftscan.service.detection.low_rank import patch_features
from weftscan.service.teaching.good_cloth import GoodCloth, measure_good_cloth

ROUNDS = 3  # each finds the defects with the detectors of the round before, and learns without them


def fit_detectors(blocks: list[Area], repeat_px: tuple[float | None, float | None]) -> GoodCloth:
    flaws = [_sparse_cells(area) for area in blocks]
    for remaining in reversed(range(ROUNDS)):
        cloth = TeachingCloth(blocks, flaws, repeat_px)
        good = measure_good_cloth(
            blocks, flaws, {detector.name: detector.fit(cloth) for detector in registry.DETECTORS}
        )
        if remaining:
            flaws = [good.flaws(good.cells(area)) for area in blocks]
    return good


def _sparse_cells(block: Area) -> Mask:
    """What the joint low-rank decomposition of the block takes for defects."""
    features = patch_features(block, mcderf.ORIENTATIONS)[:, :, 1:-1, 1:-1]
    _, sparse = lowrank.decompose(features.reshape(*features.shape[:2], -1).astype(np.float64))
    salient = ~lowrank.ordinary(lowrank.saliency(sparse), 4).reshape(features.shape[2:])
    return np.pad(salient, 1).repeat(mcderf.PATCH_CELLS, axis=0).repeat(mcderf.PATCH_CELLS, axis=1)
