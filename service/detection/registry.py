"""The detectors that run."""

import time
from collections.abc import Iterator, Mapping

from weftscan.errors import InputError
from weftscan.service.detection import holes, pattern_faults
from weftscan.service.detection.area import Area, Response
from weftscan.service.detection.contract import Channel, Detector
from weftscan.service.detection.contrast import Contrast
from weftscan.service.detection.low_rank import LowRank
from weftscan.service.detection.rccr import Rccr
from weftscan.service.styles.style import State

DETECTORS: list[Detector] = [Contrast(), Rccr(), LowRank()]


def chosen(only: str | None = None) -> list[Detector]:
    """The detector of this name, or all."""
    detectors = [detector for detector in DETECTORS if only in (None, detector.name)]
    if not detectors and only not in (holes.NAME, pattern_faults.NAME):
        names = ", ".join([*(each.name for each in DETECTORS), holes.NAME, pattern_faults.NAME])
        raise InputError(f"no detector named {only!r}; there are {names}")
    return detectors


def channels() -> dict[str, Channel]:
    return {channel.name: channel for detector in DETECTORS for channel in detector.channels}


def responses(area: Area, states: Mapping[str, State], seconds: dict[str, float]) -> Iterator[Response]:
    """Run the detectors that have a state. Each one's time, with the scoring of its maps, adds to `seconds`."""
    for detector in DETECTORS:
        if detector.name in states:
            start = time.perf_counter()
            yield from detector.respond(area, states[detector.name])
            seconds[detector.name] = seconds.get(detector.name, 0.0) + time.perf_counter() - start
