"""Marks that the simulator does not have, painted on a simulated roll at random sizes and angles."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from weftscan.service.grading.roll import StyleFacts
from weftscan.service.model import Band, Box, Defect, Picture, Progress
from weftscan.service.storage.review import review
from weftscan.service.storage.writer import RollWriter
from weftscan.simulators.roll import SimulatedRoll
from weftscan.simulators.spec import MM_PER_PX, RollSpec

SIDE = 256  # of the square that a mark is drawn in
PITCH = 400


def _oval(chance, least_mm, most_mm):
    long = round(chance.uniform(least_mm, most_mm) / MM_PER_PX)
    shape = ((SIDE / 2, SIDE / 2), (long, long * chance.uniform(0.6, 1)), chance.uniform(0, 180))
    return cv2.ellipse(np.zeros((SIDE, SIDE), np.float32), shape, 1, -1)


def _fibre(chance, least_mm, most_mm):
    steps = round(chance.uniform(least_mm, most_mm) / MM_PER_PX)
    heading = chance.uniform(0, np.pi) + np.linspace(0, chance.uniform(-2, 2), steps)
    path = np.cumsum(np.c_[np.cos(heading), np.sin(heading)], axis=0)
    points = np.int32(path - path.mean(axis=0) + SIDE / 2)
    return cv2.polylines(np.zeros((SIDE, SIDE), np.float32), [points], False, 1, int(chance.integers(2, 4)))


# Each has a shape, a range of lengths in mm, and a range of greys as shares of the cloth's.
MARKS = {
    "speck": (_oval, (1.2, 2.2), (0.4, 0.6)),
    "large speck": (_oval, (4, 7), (0.4, 0.6)),
    "black speck": (_oval, (1.2, 2.2), (0.02, 0.1)),
    "bright speck": (_oval, (1.2, 2.2), (1.5, 1.7)),
    "lint": (_fibre, (5, 12), (1.5, 1.8)),
    "dark fibre": (_fibre, (5, 12), (0.3, 0.5)),
}


@cache
def _clean(fabric, camera_px, lines):
    roll = SimulatedRoll(
        RollSpec(fabric=fabric, seed=2, length_m=lines * MM_PER_PX / 1000, cameras=1, camera_px=camera_px, nuisance=0)
    )
    return roll.calibration, list(roll.strips())


class Marked:
    """A one-camera source with a mark for each of `kinds`. `truth` is as a simulated roll's."""

    def __init__(self, kinds, seed=0, fabric="twill", camera_px=2048):
        columns = range(PITCH, camera_px - PITCH + 100, PITCH)
        self.lines = PITCH * (len(kinds) // len(columns) + 2)
        self.calibration, self._strips = _clean(fabric, camera_px, self.lines)
        self._pixels, self.truth = np.vstack([strip.pixels for strip in self._strips]), []
        chance = np.random.default_rng(seed)
        for index, kind in enumerate(kinds):
            shape, sizes, greys = MARKS[kind]
            row, column = divmod(index, len(columns))
            x, line = (at + int(chance.integers(-60, 60)) - SIDE // 2 for at in (columns[column], PITCH * (row + 1)))
            part, drawn = self._pixels[line : line + SIDE, x : x + SIDE], shape(chance, *sizes)
            cover = cv2.GaussianBlur(drawn, (0, 0), 0.7)
            part[:] = np.clip(part + cover * (part.mean() * chance.uniform(*greys) - part), 0, 255)
            left, top, width, lines = cv2.boundingRect(np.uint8(drawn))
            self.truth.append({"class": kind, "box_px": [x + left, line + top, width, lines]})

    def defects(self):
        """What a perfect detector would pass on."""
        found = []
        for number, planted in enumerate(self.truth, 1):
            box = Box(*planted["box_px"]).grown(4)
            seen = box.grown(64)
            picture = Picture(seen.x, seen.line, self._pixels[seen.line : seen.end_line, seen.x : seen.end_x])
            found.append(Defect(number, box, box.x, box.line, 2.0, (), "spot", (0, 2048), picture=picture))
        return found

    def strips(self):
        for strip in self._strips:
            yield replace(strip, pixels=self._pixels[strip.first_line :][: len(strip.pixels)])


def reviewed_roll(store, style, dismissed, confirmed=()):
    """Store a roll of these defects with these reviews, and return its id."""
    defects = tuple(replace(defect, number=number) for number, defect in enumerate([*dismissed, *confirmed], 1))
    writer = RollWriter.start(store, StyleFacts.of(style))
    writer.stage(Progress(Band(0, 10_000, 2048, (0, 2048)), defects))
    writer.end()
    for defect in defects:
        review(store, writer.roll_id, defect.number, "dismissed" if defect.number <= len(dismissed) else "confirmed")
    return writer.roll_id
