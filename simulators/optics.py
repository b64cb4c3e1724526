"""A row of imperfect line cameras: each has its own place, fall-off, column gains, dark level and noise."""

from dataclasses import replace

import numba
import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.source import Calibration, CameraCalibration, Scale
from weftscan.simulators.weave import SAMPLES, Light, scatter
from weftscan.simulators.web import Scene

OVERLAP_PX = 64
OFFSETS_LINES = 0, 5, 2, 7, 3, 6, 1, 4
READ_NOISE, SHOT_NOISE = 0.7, 0.009  # in grey levels, and as a share of the signal


@numba.njit(cache=True, nogil=True, fastmath=True)  # type: ignore[untyped-decorator]
def _digitise(light: Light, response: Light, dark: Light, noise: Light, out: NDArray[np.uint8]) -> None:
    """One line: out = dark + light * response + noise that grows with the signal."""
    for x in range(out.size):
        signal = light[x] * response[x]
        level = dark[x] + signal + noise[x] * (np.float32(READ_NOISE) + np.float32(SHOT_NOISE) * signal)
        out[x] = np.int32(min(max(level + np.float32(0.5), np.float32(0)), np.float32(255)))


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _expose(light: Light, response: Light, dark: Light, noise: Light, first: int, out: NDArray[np.uint8]) -> None:
    for y in range(out.shape[0]):
        _digitise(light[y], response, dark, noise[scatter(first + y) :], out[y])


class Optics:
    """The same cameras whatever the roll. `exact` is the truth about them, `calibration` what an engineer measured."""

    def __init__(
        self,
        scale: Scale,
        cameras: int = 3,
        camera_px: int = 4096,
        overlaps_px: tuple[int, ...] = (OVERLAP_PX,) * 7,
        offsets_lines: tuple[int, ...] = OFFSETS_LINES,
    ) -> None:
        random = np.random.default_rng(4096)
        self._noise = random.standard_normal(SAMPLES + camera_px, np.float32)
        field = np.linspace(-1, 1, camera_px)
        exact, measured = [], []
        for number in range(cameras):
            response = random.uniform(0.92, 1) * (
                1 - random.uniform(0.15, 0.28) * (field - random.normal(0, 0.06)) ** 2
            )
            response *= random.normal(1, 0.012, camera_px)
            response[random.integers(camera_px, size=2)] *= 1.15  # every sensor has a few hot columns
            dark = random.normal(4, 0.6, camera_px)
            x_px = number * camera_px - sum(overlaps_px[:number])
            camera = CameraCalibration(
                camera_px, x_px, offsets_lines[number], dark.astype(np.float32), (1 / response).astype(np.float32)
            )
            error = random.normal(1, 0.002, camera_px) + 0.005 * np.sin(2 * field + random.uniform(0, 6))
            dark = dark + random.normal(0, 0.1, camera_px)
            exact.append(camera)
            measured.append(replace(camera, dark=dark.astype(np.float32), gain=(error / response).astype(np.float32)))
        self.exact, self.calibration = Calibration(scale, tuple(exact)), Calibration(scale, tuple(measured))

    def expose(
        self, scene: Scene, camera: int, first_line: int, lines: int, smear: float = 0, seed: int = 0
    ) -> NDArray[np.uint8]:
        """What one camera reads. `smear` is how many lines the cloth moves during an exposure."""
        sensor = self.exact.cameras[camera]
        assert sensor.gain is not None
        line = first_line + sensor.offset_lines
        if smear:
            light = scene.render(sensor.x_px, line - 1, sensor.width_px, lines + 2)
            side = np.float32(smear**2 / 24)  # three taps with the variance of an even smear
            light = light[1:-1] * (1 - 2 * side) + (light[:-2] + light[2:]) * side
        else:
            light = scene.render(sensor.x_px, line, sensor.width_px, lines)
        out = np.empty((lines, sensor.width_px), np.uint8)
        first = first_line + ((seed % 4096 * 8 + camera) << 24)
        _expose(np.ascontiguousarray(light), 1 / sensor.gain, sensor.dark, self._noise, first, out)
        return out
