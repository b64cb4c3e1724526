"""Taking the pictures that a step of commissioning needs, or saying why the cameras give none."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import Literal

import numpy as np

from weftscan.drivers.line import FREE_RUN_WARNING, SIMULATED, CameraSource, LineSettings, LiveSource
from weftscan.drivers.source import Loss, Source
from weftscan.errors import InputError
from weftscan.kernels.jit import U8
from weftscan.service.commissioning.target import squares
from weftscan.service.sources import open_cameras
from weftscan.simulators.scenes import Even, Sheets
from weftscan.simulators.spec import RollSpec
lazy from weftscan.simulators.rehearsal import Staging, staged_line

Subject = Literal["cloth", "dark", "bright", "background", "target"]

TARGET_WAIT_S = 300.0
BRIGHT_GREY = 190
NO_LINES = "If the machine ran, check the encoder, and that phases A and B reach inputs 1 and 2"


def take_pictures(line: LineSettings, subject: Subject, lines: int, started: Callable[[], None]) -> list[U8]:
    """The target is run through on the encoder; for all else the cameras run free."""
    line = line.model_copy(update={"trigger": "encoder" if subject == "target" else "free run"})
    # With no overlap assumed, the driver does not shift cameras to fit a geometry that is not yet known.
    planned = line.planned(overlap_px=0)
    source = _rehearsed(line, subject) if line.device_class == SIMULATED else open_cameras(line, planned)
    if not isinstance(source, CameraSource):
        return capture(source, lines)
    source.start_all()
    started()
    with _closed_after(source, TARGET_WAIT_S):
        return capture(source, lines, NO_LINES)


def capture(source: Source, lines: int, advice: str = "") -> list[U8]:
    """The same `lines` whole lines from every camera. A loss on any of them starts the capture again."""
    cameras = source.calibration.cameras
    pictures = [np.empty((lines, camera.width_px), np.uint8) for camera in cameras]
    ends: dict[int, int] = {}
    start, restarts = None, 0
    for event in source.strips():
        start = event.first_line if start is None else start
        if isinstance(event, Loss):
            for warning in source.health().warnings if isinstance(source, LiveSource) else ():
                if warning != FREE_RUN_WARNING:
                    raise InputError(warning)
            if event.lines and event.first_line + event.lines > start:
                start, restarts = max(event.first_line + event.lines, *ends.values(), 0), restarts + 1
                if restarts > 4 * len(cameras):
                    raise InputError(f"camera {event.camera} keeps losing lines: {event.cause}")
            continue
        if event.pixels.shape[1] != cameras[event.camera].width_px:
            raise InputError(f"{event.file}: not as wide as the other pictures")
        top = event.first_line - start
        part = event.pixels[max(-top, 0) : max(lines - top, 0)]
        pictures[event.camera][max(top, 0) :][: len(part)] = part
        ends[event.camera] = event.first_line + len(event.pixels)
        if len(ends) == len(cameras) and min(ends.values()) >= start + lines:
            return pictures
    raise InputError(f"the cameras gave fewer than {lines} whole lines. {advice}".strip(". "))


@contextlib.contextmanager
def _closed_after(source: LiveSource, seconds: float) -> Iterator[None]:
    timer = threading.Timer(seconds, source.close)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _rehearsed(line: LineSettings, subject: Subject) -> Source:
    """Simulated cameras, with the engineer's part done."""
    stagings: dict[Subject, Staging] = {
        "dark": lambda _: Even(0),
        "bright": lambda _: Even(BRIGHT_GREY),
        "background": lambda _: Even(RollSpec.parse(line.simulated_cloth).background_grey),
        "target": partial(Sheets, squares),
    }
    return staged_line(line, line.planned(overlap_px=0), stagings.get(subject))
