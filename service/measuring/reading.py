"""What a worker measures in one tile, and what teaching keeps to compare it with."""

from collections.abc import Iterable, Iterator
from itertools import batched

import numpy as np

from weftscan.drivers.source import Scale
from weftscan.kernels.jit import F64, U8
from weftscan.service.measuring.tone import Tone, bar_contrast, read_backgrounds, read_tone
from weftscan.service.measuring.weave import read_patches
from weftscan.service.measuring.width import read_width
from weftscan.service.model import Band, Reading, TaughtShade, Tile, Yarns

MOST_TONES = 4096  # about 150 m of teaching cloth
MOSTLY = 0.5  # the share of the teaching tiles that must show a background, for it to stand for the lamp
MOST_OWN_BARS = 0.08  # barré cannot be told on cloth with stronger bars of its own, such as a check
STRAYING = 0.25  # a metre of the teaching cloth that is this far from the others is left out


def read_tile(
    tile: Tile,
    plain: Tile,
    hidden: U8 | None,
    shade: TaughtShade | None,
    yarns: Yarns | None,
    repeat_lines: float | None,
) -> Reading | None:
    """`plain` is the tile without its pattern. `hidden` marks the cells that are holes, or lie under something."""
    if not (edges := tile.band.edges) or not tile.band.whole:
        return None
    usable = tile.usable if hidden is None else tile.usable & (hidden == 0).view(np.uint8)
    patches = read_patches(tile, usable, yarns, edges) if yarns else np.empty((0, 4), np.float32)
    width_px = read_width(tile, edges) if all(tile.band.selvedges) else None
    if shade is None:
        return Reading(patches, width_px)
    tone = read_tone(plain, usable, edges)
    lamps = read_backgrounds(tile, edges) / [grey or np.nan for grey in shade.backgrounds]
    return Reading(
        patches,
        width_px,
        greys=_numbers(tone.thirds / shade.thirds),
        lamps=_numbers(lamps),
        calibrated=tile.calibrated and shade.calibrated,
        bar_rows=None if shade.own_bars is None else tone.bar_rows(repeat_lines),
        own_bars=shade.own_bars or 0.0,
    )


def warm_up_reading() -> None:
    """Compile every kernel that `read_tile` can reach, whatever the style."""
    pixels, usable = np.zeros((256, 512), np.uint8), np.ones((32, 64), np.uint8)
    tile = Tile(Band(0, 256, 512, (64, 448), selvedges=(8, 8)), pixels, 0, usable, usable[:0])
    read_tile(tile, tile, None, TaughtShade((1, 1, 1), (1, 1), 0, True), Yarns(0.2, 0.2, 2, 1), None)


def _numbers(values: F64) -> tuple[float | None, ...]:
    return tuple(value if value == value else None for value in values.tolist())


class ShadeLesson:
    """Watches all the teaching cloth go by, since a sample of a large pattern would have another grey."""

    def __init__(self) -> None:
        self._tones: list[Tone] = []
        self._backgrounds: list[F64] = []
        self._calibrated = True

    def watch(self, tiles: Iterable[Tile]) -> Iterator[Tile]:
        for tile in tiles:
            if tile.band.edges and tile.band.whole and len(self._tones) < MOST_TONES:
                self._tones.append(read_tone(tile, tile.usable, tile.band.edges))
                self._backgrounds.append(read_backgrounds(tile, tile.band.edges))
                self._calibrated &= tile.calibrated
            yield tile

    def take_plain(self, tiles: Iterable[Tile]) -> None:
        """The cloth's grey is to be that of these, which have had their pattern divided out."""
        self._tones = [read_tone(tile, tile.usable, tile.band.edges) for tile in tiles if tile.band.edges]

    def shade(self, scale: Scale, repeat_lines: float | None) -> TaughtShade | None:
        tones = [tone for tone in self._tones if (tone.thirds > 0).all()]
        if not tones:
            return None
        a_metre = max(round(1000 / scale.mm_per_line / max(tone.core.stop - tone.core.start for tone in tones)), 1)
        metres = list(batched(tones, a_metre, strict=False))
        greys = np.array([np.mean([tone.thirds for tone in metre], axis=0) for metre in metres])
        middle = np.sort(greys.mean(axis=1))[len(greys) // 2]
        weights = (abs(greys.mean(axis=1) / middle - 1) <= STRAYING) * np.array([len(metre) for metre in metres])
        left, centre, right = np.average(greys, axis=0, weights=weights).tolist()
        sides = [side[np.isfinite(side)] for side in np.transpose(self._backgrounds)]
        first, last = (
            float(np.median(side)) if len(side) > MOSTLY * len(self._backgrounds) else None for side in sides
        )
        contrasts = (bar_contrast([tone.bar_rows(repeat_lines) for tone in metre]) for metre in metres)
        bars = [contrast for contrast in contrasts if contrast is not None]
        own_bars = float(np.median(bars)) if bars and np.median(bars) <= MOST_OWN_BARS else None
        return TaughtShade((left, centre, right), (first, last), own_bars, self._calibrated)
