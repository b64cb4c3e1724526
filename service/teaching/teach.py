"""Learns a style from ordinary cloth, which may hold defects."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from weftscan.drivers.source import Scale, Source
from weftscan.errors import InputError
from weftscan.kernels.jit import U8
from weftscan.kernels.shading import CELL
from weftscan.service.acquisition.bad_columns import find_bad_columns, level_columns
from weftscan.service.detection.area import PATCH, Area, areas
from weftscan.service.detection.pipeline import tiles_of
from weftscan.service.detection.style_check import slant
from weftscan.service.measuring.reading import ShadeLesson
from weftscan.service.measuring.weave import GOLDEN, learn_yarns
from weftscan.service.model import Look, Tile
from weftscan.service.patterns.learning import learn_pattern
from weftscan.service.patterns.lengths import Lengths
from weftscan.service.styles.style import Style
from weftscan.service.teaching.fit_detectors import as_area, fit_detectors
from weftscan.service.teaching.look import learn_look
from weftscan.service.teaching.patterned import advice, without_pattern
from weftscan.service.teaching.planted_flaws import PLACES, try_standard_flaws
from weftscan.service.teaching.thresholds import PART_CELLS, Fit, fit_tails
from weftscan.service.versions import check_name

MOST_PIXELS = 256_000_000  # of tiles held at once; longer cloth is thinned evenly
BLOCKS = 48
BLOCK_PX = (256, 512)
LEAST_SIDE_PX = 2 * PART_CELLS * CELL
SAMPLE_BLOCKS = 16
MOST_CAST_OUT = 0.5
HELD_BACK = 8  # one tile in this many is kept from the detectors' fit, for the trial


@dataclass(frozen=True, eq=False)
class Lesson:
    """A new style, with the evidence behind it."""

    style: Style
    fit: Fit
    tried_on_unseen_cloth: bool
    advice: str = ""  # on a pattern of which too little was seen

    def checked(self) -> Lesson:
        """Refuse a style that would be that of less than half its cloth."""
        if self.fit.cast_out > MOST_CAST_OUT:
            raise InputError(
                f"style {self.style.name!r}: {self.fit.cast_out:.0%} of this cloth stands out from the rest, so there "
                "is no telling what is good; teach from one kind of cloth, with fewer defects and under even light"
                + f". {self.advice}"
                * bool(self.advice)
            )
        return self


def teach(name: str, sources: Sequence[Source]) -> Style:
    return learn_sources(name, sources).checked().style


def learn_sources(name: str, sources: Sequence[Source], false_per_100m: float = 1.0) -> Lesson:
    calibrated = any(source.calibration.calibrated for source in sources)
    tiles = (tile for source in sources for tile in tiles_of(source, None))
    return learn(name, sources[0].calibration.scale, tiles, false_per_100m, calibrated)


def learn(
    name: str, scale: Scale, tiles: Iterable[Tile], false_per_100m: float = 1.0, calibrated: bool = True
) -> Lesson:
    check_name(name)
    shades, lengths = ShadeLesson(), Lengths()
    sample = _thinned(lengths.keep(tile for tile in shades.watch(tiles) if _cloth(tile) and tile.band.whole))
    if not sample:
        raise InputError(f"style {name!r}: no cloth to teach from; it must be in focus and 128 px wide and long")
    look = Look(0, 0) if calibrated else find_bad_columns(sample)
    for tile in sample:
        level_columns(tile.pixels, look)
    learnt = learn_pattern(lengths)
    if learnt.pattern and (plain := without_pattern(sample, learnt)):
        shades.take_plain(plain)
        sample, look = plain, replace(look, pattern=learnt.pattern)
    sample.sort(key=lambda tile: zlib.crc32(tile.pixels[::CELL].tobytes()))  # so that the files' order does not matter
    held = sample[HELD_BACK // 2 - 1 :: HELD_BACK] if len(sample) >= HELD_BACK else []
    cloth = [area for tile in sample if tile not in held for area in _cloth(tile)]
    unseen = [area for tile in held for area in _cloth(tile)]
    lesson = fit_style(name, scale, learn_look(sample, scale, look), cloth, unseen, false_per_100m)
    look = replace(lesson.style.look, shade=shades.shade(scale, lesson.style.repeat_px[1]))
    return replace(lesson, style=replace(lesson.style, look=look), advice=advice(learnt, scale))


def fit_style(
    name: str, scale: Scale, look: Look, cloth: list[Area], unseen: list[Area], false_per_100m: float
) -> Lesson:
    """The detectors are fitted twice: the second time without the defects that the first fit finds."""
    blocks = _blocks(cloth, BLOCKS)
    pieces, grain = [as_area(block) for block in blocks], _grain(blocks)
    first = fit_detectors(blocks)
    found = fit_tails(pieces, first, scale, false_per_100m, grain).flaws
    flaws = [
        np.pad(mask, [(0, full - own) for full, own in zip(pieces[0].cells, mask.shape, strict=True)]) for mask in found
    ]
    fitted = fit_detectors(blocks, flaws, first)
    fit = fit_tails(cloth + unseen, fitted, scale, false_per_100m, grain)
    least, most = np.quantile([slant(block) for block in blocks], (0.1, 0.9)).tolist()
    cleanest = sorted(range(len(blocks)), key=lambda index: int(flaws[index].sum()))[:SAMPLE_BLOCKS]
    style = Style(
        name=name,
        scale=scale,
        look=look,
        repeat_px=fitted.repeat_px,
        slants=(least, most),
        states=fitted.states,
        tails=fit.tails,
        taught_m2=fit.windows * fit.window_m2,
        false_per_100m=false_per_100m,
        sample=np.stack([blocks[index] for index in cleanest]),
        yarns=learn_yarns(blocks),
    )
    trial = try_standard_flaws(style, _blocks(unseen or cloth, PLACES))
    return Lesson(replace(style, trial=trial), fit, bool(unseen))


def _grain(blocks: list[U8]) -> float:
    """The weave's contrast as a person sees it, to whom the finest yarns merge."""
    halves = (as_area(block).pyramid[0].astype(np.float32) for block in blocks)
    return max(float(np.median([np.std(half - cv2.blur(half, (9, 9))) / (half.mean() + 1) for half in halves])), 1e-3)


def _cloth(tile: Tile) -> list[Area]:
    return [area for area in areas(tile) if min(area.box.width, area.core[1] - area.core[0]) >= LEAST_SIDE_PX]


def _thinned(tiles: Iterable[Tile]) -> list[Tile]:
    """As many as may be held, evenly spread. Multiples of the golden ratio spread evenly wherever they are cut off."""
    kept: dict[float, Tile] = {}
    for index, tile in enumerate(tiles):
        kept[index * GOLDEN % 1] = tile
        if sum(each.pixels.size for each in kept.values()) > MOST_PIXELS:
            del kept[max(kept)]
    return list(kept.values())


def _blocks(cloth: list[Area], most: int) -> list[U8]:
    """Equal pieces from all over the cloth, in a seeded order."""
    lines = min(BLOCK_PX[0], int(np.median([area.box.lines for area in cloth]))) // PATCH * PATCH
    width = min(BLOCK_PX[1], max(area.box.width for area in cloth if area.box.lines >= lines))
    places = [
        (area, x) for area in cloth if area.box.lines >= lines for x in range(0, area.box.width - width + 1, width // 2)
    ]
    chosen = (places[i] for i in np.random.default_rng(0).permutation(len(places))[:most])
    return [area.pixels[:lines, x : x + width].copy() for area, x in chosen]
