"""A one-camera roll as one array of shaded pixels, to paint faults on. It is just large enough to pass."""

from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np

from weftscan.drivers.source import Calibration, CameraCalibration, Scale, Strip
from weftscan.service.detection.pipeline import inspect
from weftscan.service.grading.roll import StyleFacts
from weftscan.service.reports.build import report_roll
from weftscan.service.storage.ledger import Ledger
from weftscan.service.teaching.teach import teach
from weftscan.simulators.roll import SimulatedRoll
from weftscan.simulators.spec import RollSpec

VIEW, LINES = 2048, 31_000
LEFT, RIGHT = 102, 1946  # the cloth's edges, give or take its wander


def px(mm):
    return round(mm / 0.14)


@dataclass(frozen=True, eq=False)
class Painted:
    """A source."""

    pixels: np.ndarray
    background: int
    frame_lines: int = 0  # if set, it comes as uncalibrated pictures that do not join

    @property
    def lines(self):
        return len(self.pixels)

    @property
    def calibration(self):
        width = self.pixels.shape[1]
        gain = None if self.frame_lines else np.ones(width, np.float32)
        return Calibration(Scale(0.14, 0.14), (CameraCalibration(width, gain=gain),))

    def strips(self):
        step = self.frame_lines or 256
        for line in range(0, self.lines, step):
            yield Strip(0, line, np.ascontiguousarray(self.pixels[line : line + step]), joins=not self.frame_lines)

    def changed(self, box, change):
        x, line, width, lines = box
        pixels = self.pixels.copy()
        part = pixels[line : line + lines, x : x + width]
        part[:] = np.clip(change(part.astype(np.float32)), 0, 255)
        return replace(self, pixels=pixels)

    def opened(self, *corners):
        """The background shows within this polygon."""
        x, line, width, lines = box = cv2.boundingRect(np.int32(corners))
        mask = cv2.fillPoly(np.zeros((lines, width), np.uint8), [np.int32(corners) - (x, line)], 1)
        behind = np.resize(np.random.default_rng(0).normal(self.background, 1.5, 100_003), mask.shape)
        return self.changed(
            box, lambda part: np.where(mask[: len(part), : part.shape[1]], behind[: len(part), : part.shape[1]], part)
        )

    def cut(self, x, line, width, lines):
        return self.opened((x, line), (x + width - 1, line), (x + width - 1, line + lines - 1), (x, line + lines - 1))

    def holed(self, x, line, mm):
        return self.opened(*cv2.ellipse2Poly((x, line), (px(mm / 2),) * 2, 0, 0, 360, 10))

    def cropped(self):
        """So that the cloth fills the view."""
        return replace(self, pixels=self.pixels[:, 256:-256])

    def report(self, style):
        ledger = Ledger(StyleFacts.of(style))
        for _, progress in inspect(self, style):
            ledger.add(progress)
        return report_roll(ledger.roll())


@cache
def cloth(seed=2, background=62, fabric="twill", lines=LINES, **spec):
    roll = SimulatedRoll(
        RollSpec(
            fabric=fabric,
            seed=seed,
            length_m=lines * 0.14e-3,
            cameras=1,
            camera_px=VIEW,
            background=background,
            nuisance=0,
            **spec,
        )
    )
    (camera,) = roll.calibration.cameras
    shaded = [np.clip((strip.pixels - camera.dark) * camera.gain, 0, 255).astype(np.uint8) for strip in roll.strips()]
    return Painted(np.vstack(shaded), background)


@cache
def taught(background=62, fabric="twill", cropped=False):
    source = cloth(1, background, fabric, 12_000)
    return teach(fabric, [source.cropped() if cropped else source])


def blurred(sigma):
    return lambda part: cv2.GaussianBlur(part, (0, 0), sigma)
