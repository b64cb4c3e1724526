"""Pictures with the defects marked, for `inspect --overlay`."""

from collections.abc import Iterable
from itertools import count
from pathlib import Path, PurePath

import cv2
import numpy as np

from drivers.camera import Source, Strip
from drivers.checked import refusing
from drivers.images import encode_image
from kernels.jit import U8
from service.model import OVERVIEW_PX, Defect, Picture, Progress, Tile

RED = (230, 30, 30)
CLEARANCE_PX = 6
MOST_OVERVIEW_ROWS = 8000


class Overlay:
    """An image is drawn whole. A roll gives a picture of each defect, and an overview of its first 35 m or so."""

    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder
        self._name = PurePath(name).stem.partition("?")[0].replace(":", "-") or "roll"
        self._defects: dict[int, Defect] = {}
        self._pictures: dict[int, Picture] = {}
        self._overview: list[U8] = []
        self._rows = 0

    def add(self, tile: Tile | None, progress: Progress) -> None:
        if tile and not tile.band.file and self._rows < MOST_OVERVIEW_ROWS:
            self._overview.append(tile.overview)
            self._rows += len(tile.overview)
        for number in progress.absorbed:
            self._defects.pop(number, None)
            self._pictures.pop(number, None)
        for defect in progress.defects:
            self._defects[defect.number] = defect
            if defect.picture and not defect.file:
                self._pictures[defect.number] = defect.picture
            if not defect.growing and (picture := self._pictures.pop(defect.number, None)):
                self._write(f"{self._name}-line-{defect.box.line}", picture, [defect])

    def finish(self, source: Source) -> None:
        defects = self._defects.values()
        if self._overview:
            self._write(self._name, Picture(0, 0, np.vstack(self._overview)), defects, OVERVIEW_PX)
            return
        for strip in source.strips():
            if isinstance(strip, Strip):
                self._write(PurePath(strip.file).stem, Picture(0, strip.first_line, strip.pixels), defects)

    def _write(self, stem: str, picture: Picture, defects: Iterable[Defect], shrink: int = 1) -> None:
        canvas = np.repeat(picture.pixels[:, :, None], 3, axis=2)
        for defect in defects:
            box = defect.box
            left, right = (box.x - picture.x) // shrink, (box.end_x - picture.x) // shrink
            top, bottom = (box.line - picture.line) // shrink, (box.end_line - picture.line) // shrink
            if bottom >= 0 and top < len(canvas):
                top, bottom = max(top, -2 * CLEARANCE_PX), min(bottom, len(canvas) + CLEARANCE_PX)
                corner = (left - CLEARANCE_PX, top - CLEARANCE_PX)
                cv2.rectangle(canvas, corner, (right + CLEARANCE_PX, bottom + CLEARANCE_PX), RED, 1 + (shrink == 1))
                label = (max(corner[0], 0), corner[1] - 4 if corner[1] > 20 else min(bottom + 24, len(canvas) - 4))
                cv2.putText(canvas, f"{defect.name} {defect.score:.1f}", label, 0, 0.5, RED, 1, cv2.LINE_AA)
        with refusing(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
            for attempt in count(1):
                path = self._folder / f"{stem[:60]}{f'-{attempt}' * (attempt > 1)}.marked.png"
                try:
                    with path.open("xb") as file:  # nothing is ever overwritten
                        file.write(encode_image(canvas))
                    return
                except FileExistsError:
                    continue
