"""Learns a style from ordinary cloth, which may hold defects."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from weftscan.drivers.source import Scale, Source
from weftscan.errors import InputError
from weftscan.kernels.jit import U8
from weftscan.kernels.period import find_repeat
from weftscan.kernels.shading import CELL
from weftscan.service.acquisition.bad_columns import find_bad_columns, level_columns
from weftscan.service.detection.area import PATCH, Area, areas, whole_tile
from weftscan.service.detection.pipeline import tiles_of
from weftscan.service.detection.style_check import slant
from weftscan.service.model import Look, Tile
from weftscan.service.styles.style import Style
from weftscan.service.teaching.fit_detectors import fit_detectors
from weftscan.service.teaching.look import learn_look
from weftscan.service.teaching.planted_flaws import try_standard_flaws, weigh
from weftscan.service.teaching.thresholds import WINDOW_CELLS, Fit, fit_tails
from weftscan.service.versions import check_name

MOST_PIXELS = 256_000_000  # of tiles held at once; longer cloth is thinned evenly
BLOCKS = 48
REPEAT_BLOCKS = 12
BLOCK_PX = (256, 512)
LEAST_SIDE_PX = WINDOW_CELLS * CELL
SAMPLE_BLOCKS = 16
HELD_BACK = 8  # one tile in this many is kept for the trial


@dataclass(frozen=True, eq=False)
class Lesson:
    """A new style, with the evidence behind it."""

    style: Style
    fit: Fit
    tried_on_unseen_cloth: bool


def teach(name: str, sources: Sequence[Source]) -> Style:
    return learn_sources(name, sources).style


def teach_tiles(name: str, scale: Scale, tiles: Iterable[Tile]) -> Style:
    return learn(name, scale, tiles).style


def learn_sources(name: str, sources: Sequence[Source], false_per_100m: float = 1.0) -> Lesson:
    calibrated = any(source.calibration.calibrated for source in sources)
    tiles = (tile for source in sources for tile in tiles_of(source, None))
    return learn(name, sources[0].calibration.scale, tiles, false_per_100m, calibrated)


def learn(
    name: str, scale: Scale, tiles: Iterable[Tile], false_per_100m: float = 1.0, calibrated: bool = True
) -> Lesson:
    check_name(name)
    sample = _thinned(tile for tile in tiles if _cloth(tile) and tile.band.whole)
    if not sample:
        raise InputError(f"style {name!r}: no cloth to teach from; it must be in focus and 128 px wide and long")
    look = Look(0, 0) if calibrated else find_bad_columns(sample)
    for tile in sample:
        level_columns(tile.pixels, look)
    look = learn_look(sample, scale, look)
    held = sample[HELD_BACK // 2 - 1 :: HELD_BACK]
    fitted = [area for tile in sample if tile not in held for area in _cloth(tile)]
    blocks = _blocks(fitted, BLOCKS)
    pieces = [area for block in blocks for area in areas(whole_tile(block))]
    repeat_px = find_repeat([area.pixels for area in pieces[:REPEAT_BLOCKS]])
    good_cloth = fit_detectors(pieces, repeat_px)
    fit = fit_tails(fitted, good_cloth, scale, false_per_100m)
    kept, taught_m2 = np.stack(blocks[:SAMPLE_BLOCKS]), fit.windows * fit.window_m2
    slants = np.quantile([slant(area.pixels) for area in pieces], (0.1, 0.9)).tolist()
    style = Style(
        name,
        scale,
        look,
        repeat_px,
        (slants[0], slants[1]),
        good_cloth.states,
        fit.tails,
        taught_m2,
        false_per_100m,
        kept,
    )
    style = replace(style, margins=weigh(style, blocks))
    unseen = [area for tile in held for area in _cloth(tile)] or fitted
    style = replace(style, trial=try_standard_flaws(style, _blocks(unseen, 8)))
    return Lesson(style, fit, bool(held))


def _cloth(tile: Tile) -> list[Area]:
    return [area for area in areas(tile) if min(area.box.width, area.core[1] - area.core[0]) >= LEAST_SIDE_PX]


def _thinned(tiles: Iterable[Tile]) -> list[Tile]:
    kept: list[Tile] = []
    step = 1
    for index, tile in enumerate(tiles):
        if index % step == 0:
            kept.append(tile)
            if sum(each.pixels.size for each in kept) > MOST_PIXELS:
                kept, step = kept[::2], step * 2
    return kept


def _blocks(cloth: list[Area], most: int) -> list[U8]:
    """Equal pieces from all over the cloth, in a seeded order."""
    lines = min(BLOCK_PX[0], int(np.median([area.box.lines for area in cloth]))) // PATCH * PATCH
    width = min(BLOCK_PX[1], max(area.box.width for area in cloth if area.box.lines >= lines))
    places = [
        (area, x) for area in cloth if area.box.lines >= lines for x in range(0, area.box.width - width + 1, width // 2)
    ]
    chosen = (places[i] for i in np.random.default_rng(0).permutation(len(places))[:most])
    return [area.pixels[:lines, x : x + width].copy() for area, x in chosen]
