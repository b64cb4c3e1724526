"""A narrow simulated line, and ways to compare what sources deliver."""

from functools import cache

import numpy as np

from weftscan.drivers.recording import RecordingWriter
from weftscan.drivers.source import Loss
from weftscan.drivers.spans import end_line
from weftscan.service.detection.pipeline import inspect
from weftscan.service.teaching.teach import teach
from weftscan.simulators.faults import Script
from weftscan.simulators.machine import Machine, usual_line
from weftscan.simulators.roll import SimulatedRoll
from weftscan.simulators.spec import RollSpec


def roll(length_m=0.3, camera_px=512, **spec):
    return SimulatedRoll(RollSpec(length_m=length_m, camera_px=camera_px, **spec))


def machine(source, *faults, settings=None, **script):
    script = Script(faults=faults, **script)
    return Machine(source, script, usual_line(source.calibration, script, None, **settings or {}))


def record(source, path):
    with RecordingWriter(path, source.calibration) as writer:
        for event in source.strips():
            writer.add(event)
    return path


def assemble(events):
    """Each camera's picture with -1 where lines were lost, having checked that its events follow each other."""
    parts, ends = {}, {}
    for event in events:
        assert event.first_line == ends.get(event.camera, event.first_line)
        ends[event.camera] = end_line(event)
        parts.setdefault(event.camera, []).append(event)
    pictures = []
    for _, own in sorted(parts.items()):
        width = next(event.pixels.shape[1] for event in own if not isinstance(event, Loss))
        rows = [np.full((e.lines, width), -1) if isinstance(e, Loss) else e.pixels for e in own]
        pictures.append(np.concatenate(rows, dtype=np.int16))
    return pictures


def losses(events):
    return [event for event in events if isinstance(event, Loss)]


def assert_in_place(events, source, from_line=0):
    """Every line that was delivered is the very line of the source, and cloth is delivered again at the end."""
    for got, wanted in zip(assemble(events), assemble(source.strips()), strict=True):
        assert got.shape == wanted.shape
        seen = got[from_line:, 0] >= 0
        assert np.array_equal(got[from_line:][seen], wanted[from_line:][seen])
        assert seen[-1]


def style(fabric="twill", camera_px=512, **spec):
    return _taught(fabric, camera_px, **spec)  # so that a default and its value share one entry of the cache


@cache
def _taught(fabric, camera_px, **spec):
    return teach(fabric, [roll(3, camera_px, fabric=fabric, seed=90, **spec)])


def inspected(source, taught):
    """The defects in cloth order, and the gaps."""
    defects, gaps = {}, []
    for _, progress in inspect(source, taught):
        gaps += progress.band.gaps
        progress.update(defects, lambda defect: defect)
    return sorted(defects.values(), key=lambda defect: defect.box.line), gaps


def covers(defect, planted):
    """Whether the entry holds the planted defect's middle, and is not some far larger region."""
    (x, line, width, lines), box = planted["box_px"], defect.box
    inside = box.x <= x + width / 2 <= box.end_x and box.line <= line + lines / 2 <= box.end_line
    return inside and box.width < width + 200 and box.lines < lines + 200
