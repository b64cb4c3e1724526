"""Inspects a fabric's marked images, and runs the two papers' methods beside weftscan."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from weftscan.drivers.images import ImageSource, image_files, read_image
from weftscan.errors import InputError
from weftscan.kernels.jit import U8
from weftscan.service import api
from weftscan.service.detection import pipeline
from weftscan.service.environment import CORES
from weftscan.service.evaluation.entries import Outcome, match
from weftscan.service.evaluation.marked import Fabric, read_mask
from weftscan.service.evaluation.papers import (
    MCDERF_SETTINGS,
    RCCR_SETTINGS,
    PublishedRccr,
    mcderf_verdicts,
)
from weftscan.service.evaluation.units import Counts, highest, tally, unit_of
from weftscan.service.reports.schema import DefectReport
from weftscan.service.styles.style import LEAST_THRESHOLD, Style

OURS, ALL_GOOD, RCCR, MCDERF = "weftscan", "all good", "RCCR as published", "McDerf as published"
SETTINGS = {RCCR: RCCR_SETTINGS, MCDERF: MCDERF_SETTINGS}
SEEN_SHARE = 0.9  # of an image's length and width


@dataclass(frozen=True)
class Options:
    threshold: float | None = None
    only: str | None = None
    papers: bool = True
    edges: bool | None = None  # whether background may be in view; None: if it was when the style was taught
    mm_per_px: float | None = None
    data: Path | None = None  # holds the style's classifier


@dataclass(frozen=True, eq=False)
class Judged:
    image: Path
    outcome: Outcome
    unseen: bool
    inspected_m: float
    width_mm: float
    tallies: dict[str, Counts]  # by method, with a row for each of its settings


@dataclass(frozen=True, eq=False)
class _Taught:
    style: Style
    edges: bool
    rccr: PublishedRccr | None

    @classmethod
    def of(cls, style: Style, edges: bool, options: Options) -> _Taught:
        rccr = PublishedRccr(style.sample, unit_of(style)) if options.papers else None
        return cls(style, edges if options.edges is None else options.edges, rccr)


def judge_fabric(fabric: Fabric, style: Style | None, options: Options) -> Iterator[Judged]:
    """Each test image in turn. With no style, one is taught from teach/, or else by each image for itself."""
    if style is None and fabric.teach:
        style = _teach(fabric.teach, image_files(fabric.teach), options)
    shared = _Taught.of(style, any(style.look.insets_px), options) if style else None

    def judge(image: Path) -> Judged:
        taught = shared or _Taught.of(_teach(image, [image], options), False, options)
        return _judge(image, fabric.masks[image], taught, options)

    pool = ThreadPoolExecutor(CORES if shared else 1)
    try:
        yield from pool.map(judge, fabric.masks)
    finally:
        pool.shutdown(cancel_futures=True)


def _teach(origin: Path, images: list[Path], options: Options) -> Style:
    try:
        return api.teach(images, options.mm_per_px)
    except InputError as error:
        raise InputError(str(error) if str(origin) in str(error) else f"{origin}: {error}") from error


def _judge(image: Path, mask_file: Path | None, taught: _Taught, options: Options) -> Judged:
    pixels, style = read_image(image), taught.style
    mask = read_mask(mask_file, pixels.shape)
    roll, faint = (
        api.inspect(image, style, mm_per_px=options.mm_per_px, threshold=at, only=options.only, data=options.data)
        for at in (options.threshold, LEAST_THRESHOLD)
    )
    listed, faintly_listed = ([entry for entry in each.defects if not entry.harmless] for each in (roll, faint))
    narrow = not taught.edges and roll.width_mm < SEEN_SHARE * pixels.shape[1] * style.scale.mm_per_px
    columns = _cloth_columns(image, style) if taught.edges else slice(None)
    return Judged(
        image,
        match(mask, listed, faintly_listed),
        narrow or roll.inspected_m < SEEN_SHARE * roll.length_m,
        roll.inspected_m,
        roll.width_mm,
        _tallies(pixels[:, columns], mask[:, columns], _boxed(listed, mask.shape)[:, columns], taught),
    )


def _cloth_columns(image: Path, style: Style) -> slice:
    """Between the selvedges. Gaps stay in, so that a defect in cloth that weftscan gave up on counts against it."""
    bands = (progress.band for _, progress in pipeline.inspect(ImageSource(image, style.scale), style))
    spans = [(band.edges[0] + band.selvedges[0], band.edges[1] - band.selvedges[1]) for band in bands if band.edges]
    return slice(*np.median(spans, axis=0).astype(int)) if spans else slice(None)


def _boxed(entries: list[DefectReport], shape: tuple[int, ...]) -> U8:
    covered = np.zeros(shape, np.uint8)
    for x, line, width, lines in (entry.box_px for entry in entries):
        covered[max(line, 0) : line + lines, max(x, 0) : x + width] = 1
    return covered


def _tallies(cloth: U8, mask: U8, boxed: U8, taught: _Taught) -> dict[str, Counts]:
    unit = unit_of(taught.style)
    truth = highest(mask, unit) > 0
    verdicts = {OURS: highest(boxed, unit)[None] > 0, ALL_GOOD: np.zeros_like(truth)[None]}
    if taught.rccr and len(truth):
        verdicts |= {RCCR: taught.rccr.verdicts(cloth), MCDERF: mcderf_verdicts(cloth, unit)}
    elif taught.rccr:
        verdicts |= {method: np.zeros((len(settings), 0), bool) for method, settings in SETTINGS.items()}
    return {method: tally(flagged, truth) for method, flagged in verdicts.items()}
