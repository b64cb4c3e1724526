"""Scores a style on marked images, beside the two papers' methods as published."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from weftscan.drivers.images import ImageSource, image_files, read_image
from weftscan.errors import InputError
from weftscan.kernels.jit import F32, U8
from weftscan.kernels.reference import published
from weftscan.service.detection.area import PATCH, areas
from weftscan.service.detection.pipeline import inspect
from weftscan.service.detection.rccr import Rccr, unit_px
from weftscan.service.model import Box, Defect
from weftscan.service.styles.style import Style

ON_PX = 16  # an entry this near a mark finds it
OFF_PX = 64  # one further than this from every mark is false; marks this close are one defect
BLOCK_PX = 256  # the papers' images


@dataclass(frozen=True, eq=False)
class Judged:
    """One image. The arrays have a value for each unit of its cloth."""

    image: Path
    defects: int
    found: int
    false: int
    unseen: bool
    truth: np.ndarray
    ours: np.ndarray
    mcderf: np.ndarray
    histograms: dict[int, F32]  # by window; empty without the papers


def marked_images(images: Path, masks: Path) -> list[tuple[Path, Path | None]]:
    """Each image with the mask of the same name, in any letter case, with or without `_mask`."""
    by_name = {path.stem.casefold().removesuffix("_mask"): path for path in image_files(masks)}
    pairs = [(path, by_name.pop(path.stem.casefold(), None)) for path in image_files(images)]
    if by_name:
        raise InputError(f"{next(iter(by_name.values()))}: {images} has no image of that name")
    return pairs


def judge(image: Path, mask_file: Path | None, style: Style, only: str | None, papers: bool) -> Judged:
    pixels = read_image(image)
    mask = _mask(mask_file, pixels.shape)
    defects: dict[int, Defect] = {}
    blocks: list[Box] = []
    unseen = False
    for tile, progress in inspect(ImageSource(image, style.scale), style, only):
        progress.update(defects, lambda defect: defect)
        unseen |= bool(progress.band.gaps) or progress.band.edges is None
        for area in areas(tile) if tile else []:
            top = area.first_line + area.core[0]
            lefts = range(area.box.x, area.box.end_x, BLOCK_PX)
            blocks += [Box(x, top, min(BLOCK_PX, area.box.end_x - x), area.core[1] - area.core[0]) for x in lefts]
    count, groups = cv2.connectedComponents(cv2.dilate(mask, np.ones((OFF_PX + 1, OFF_PX + 1), np.uint8)))
    away = cv2.distanceTransform(1 - mask, cv2.DIST_L2, 5)
    peaks = [(defect.peak_line, defect.peak_x) for defect in defects.values()]
    found = {groups[peak] for peak in peaks if away[peak] <= ON_PX}
    listed, salient, bits = np.zeros_like(mask), np.zeros_like(mask), np.zeros_like(mask)
    for defect in defects.values():
        _cut(listed, defect.box)[:] = 1
    for block in blocks if papers else []:
        piece = np.ascontiguousarray(_cut(pixels, block))
        _cut(bits, block)[:] = published.binarise(piece)
        if min(piece.shape) >= 2 * PATCH:
            flags = published.segment(published.mcderf_saliency(piece)).repeat(PATCH, 0).repeat(PATCH, 1)
            _cut(salient, block)[: len(flags), : flags.shape[1]] = flags
    units = [unit for block in blocks for unit in _units(block, style)]
    truth, ours, mcderf = (np.array([_cut(a, unit).any() for unit in units], bool) for a in (mask, listed, salient))
    histograms = {window: _histograms(bits, units, window) for window in published.WINDOWS if papers}
    false = sum(bool(away[peak] > OFF_PX) for peak in peaks)
    return Judged(image, count - 1, len(found), false, unseen, truth, ours, mcderf, histograms)


def _mask(file: Path | None, shape: tuple[int, ...]) -> U8:
    if file is None:
        return np.zeros(shape, np.uint8)
    mask = read_image(file)
    if mask.shape != shape:
        raise InputError(f"{file}: it is {mask.shape[1]} x {len(mask)} px, but its image is {shape[1]} x {shape[0]}")
    marked = mask > mask.max() // 2  # tools save 0 and 1, or 0 and 255
    if marked.mean() > 0.9:
        raise InputError(f"{file}: nearly all of it is marked; defects must be white on black")
    return np.asarray(marked, np.uint8)


def _cut(array: U8, box: Box) -> U8:
    return array[box.line : box.end_line, box.x : box.end_x]


def _units(block: Box, style: Style) -> Iterator[Box]:
    width, lines = unit_px(style.states[Rccr.name])
    for line in range(block.line, block.end_line - lines + 1, lines):
        for x in range(block.x, block.end_x - width + 1, width):
            yield Box(x, line, width, lines)


def _histograms(bits: U8, units: Iterable[Box], window: int) -> F32:
    rows = [published.rccr_histogram(_cut(bits, unit), window) for unit in units]
    return np.array(rows, np.float32).reshape(-1, 2 << window)


def _unit_rates(flagged: np.ndarray, truth: np.ndarray) -> dict[str, float | None]:
    """Defects are the positives."""

    def share(of: np.ndarray) -> float | None:
        return round(float(of.mean()), 4) if len(of) else None

    return {"success": share(flagged == truth), "recall": share(flagged[truth]), "false": share(flagged[~truth])}


def _rccr(validation: list[Judged], test: list[Judged], style: Style) -> tuple[int, float, np.ndarray]:
    """The window and C that do best on the validation units, and their verdicts on the test units."""
    blocks = [published.binarise(piece[:, :BLOCK_PX].copy()) for piece in style.sample]
    truth = np.concatenate([judged.truth for judged in validation])
    # As in the paper, the validation set is five parts defective to three parts good.
    good = np.random.default_rng(0).permutation(np.flatnonzero(~truth))[: max(int(truth.sum()) * 3 // 5, 300)]
    chosen = np.concatenate([np.flatnonzero(truth), good])
    trials = []
    for window in published.WINDOWS:
        taught = [_histograms(b, _units(Box(0, 0, b.shape[1], len(b)), style), window) for b in blocks]
        model = published.OneClass.of(np.concatenate(taught, dtype=np.float64))
        histograms = np.concatenate([judged.histograms[window] for judged in validation], dtype=np.float64)
        error, c = model.best_c(histograms[chosen], truth[chosen])
        trials.append((error, window, c, model))
    _, window, c, model = min(trials, key=lambda trial: trial[:2])
    return window, c, np.concatenate([model.defective(judged.histograms[window].astype(float), c) for judged in test])


def summarise(images: list[Judged], style: Style) -> dict[str, Any]:
    """Every other image tunes RCCR, so all unit rates are those of the rest. A lone image has to serve as both."""
    ranked = sorted(images, key=lambda judged: not judged.defects)
    validation, test = ranked[1::2] or ranked, ranked[::2]
    truth = np.concatenate([judged.truth for judged in test])
    methods: dict[str, Any] = {
        "weftscan": _unit_rates(np.concatenate([judged.ours for judged in test]), truth),
        "all good": _unit_rates(np.zeros_like(truth), truth),
    }
    if images[0].histograms and any(len(judged.truth) for judged in validation):
        window, c, flagged = _rccr(validation, test, style)
        methods["RCCR as published"] = _unit_rates(flagged, truth) | {"window": window, "c": c}
        methods["McDerf as published"] = _unit_rates(np.concatenate([judged.mcderf for judged in test]), truth)
    return {
        "style": style.name,
        "images": len(images),
        "defects": sum(judged.defects for judged in images),
        "found": sum(judged.found for judged in images),
        "false_entries": sum(judged.false for judged in images),
        "missed_in": [str(judged.image) for judged in images if judged.found < judged.defects],
        "false_in": [str(judged.image) for judged in images if judged.false],
        "unseen_in": [str(judged.image) for judged in images if judged.unseen],
        "units": len(truth),
        "methods": methods,
    }
