"""Pictures of a roll's cloth with its defects marked."""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, count, islice
from pathlib import Path, PurePath

import cv2
import numpy as np

from weftscan.drivers.images import ImageSource, encode_image
from weftscan.drivers.source import Source
from weftscan.errors import refusing
from weftscan.kernels.jit import U8
from weftscan.service.detection.pipeline import tiles_of
from weftscan.service.model import OVERVIEW_PX, Box, Picture, Tile
from weftscan.service.reports.schema import DefectReport, RollReport

RED = (230, 30, 30)
CLEARANCE_PX = 6
OVERVIEW_TILES = 1000
MARGIN_PX, REACH_PX = 96, 384  # a close-up shows this much round its defect, but nothing this far from the peak


def whole_pictures(source: Source, roll: RollReport) -> Iterator[tuple[str, U8]]:
    """The name and RGB pixels of each image, or of an overview of a recording's first 35 m or so."""
    if isinstance(source, ImageSource):
        for strip in source.strips():
            yield PurePath(strip.file).stem, _marked(Picture(0, strip.first_line, strip.pixels), roll.defects)
    else:
        overview = np.vstack([tile.overview for tile in islice(tiles_of(source, None), OVERVIEW_TILES)])
        yield _stem(roll), _marked(Picture(0, 0, overview), roll.defects, OVERVIEW_PX)


def _close_ups(source: Source, roll: RollReport) -> Iterator[tuple[str, U8]]:
    waiting = sorted(roll.defects, key=lambda defect: -defect.peak_px[1])
    recent: deque[Tile] = deque(maxlen=3)
    for tile in chain(tiles_of(source, None), [None]):
        recent.extend([tile] if tile else [])
        while waiting and (tile is None or waiting[-1].peak_px[1] < tile.band.first_line):
            defect = waiting.pop()
            yield f"{_stem(roll)}-line-{defect.box_px[1]}", _marked(_round(defect, recent), [defect])
        if not waiting:
            return


def _round(defect: DefectReport, tiles: deque[Tile]) -> Picture:
    box, x, first = Box(*defect.box_px), defect.peak_px[0], tiles[0].band.first_line
    left, right = max(box.x - MARGIN_PX, x - REACH_PX, 0), min(box.end_x + MARGIN_PX, x + REACH_PX)
    cloth = np.vstack([tile.pixels[tile.above :][: tile.band.lines, left:right] for tile in tiles])
    top = max(box.line - MARGIN_PX, first)
    return Picture(left, top, cloth[top - first : box.end_line + MARGIN_PX - first])


def _stem(roll: RollReport) -> str:
    return PurePath(roll.source).stem.partition("?")[0].replace(":", "-") or "roll"


def _marked(picture: Picture, defects: Iterable[DefectReport], shrink: int = 1) -> U8:
    canvas = np.repeat(picture.pixels[:, :, None], 3, axis=2)
    for defect in defects:
        box = Box(*defect.box_px)
        left, right = (box.x - picture.x) // shrink, (box.end_x - picture.x) // shrink
        top, bottom = (box.line - picture.line) // shrink, (box.end_line - picture.line) // shrink
        if bottom >= 0 and top < len(canvas):
            top, bottom = max(top, -2 * CLEARANCE_PX), min(bottom, len(canvas) + CLEARANCE_PX)
            corner = (left - CLEARANCE_PX, top - CLEARANCE_PX)
            cv2.rectangle(canvas, corner, (right + CLEARANCE_PX, bottom + CLEARANCE_PX), RED, 1 + (shrink == 1))
            label = (max(corner[0], 0), corner[1] - 4 if corner[1] > 20 else min(bottom + 24, len(canvas) - 4))
            cv2.putText(canvas, f"{defect.class_} {defect.score:.1f}", label, 0, 0.5, RED, 1, cv2.LINE_AA)
    return canvas


def save(source: Source, roll: RollReport, folder: Path) -> list[Path]:
    close_ups = () if isinstance(source, ImageSource) else _close_ups(source, roll)
    with refusing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        return [_write(folder, stem, pixels) for stem, pixels in chain(whole_pictures(source, roll), close_ups)]


def _write(folder: Path, stem: str, pixels: U8) -> Path:
    """Nothing is ever overwritten."""
    for attempt in count(1):
        path = folder / f"{stem[:60]}{f'-{attempt}' * (attempt > 1)}.marked.png"
        with suppress(FileExistsError), path.open("xb") as file:
            file.write(encode_image(pixels))
            break
    return path
