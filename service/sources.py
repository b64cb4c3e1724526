"""From what the user typed to a source of strips."""

import os
from functools import partial
from pathlib import Path

import numpy as np

from weftscan.drivers.calibration import load_calibration
from weftscan.drivers.images import ARRAY, ImageSource
from weftscan.drivers.line import EMULATOR, SIMULATED, LineSettings, check_capacity
from weftscan.drivers.recording import Recording, is_recording
from weftscan.drivers.source import Calibration, Scale, Source
from weftscan.errors import InputError, refusing
from weftscan.simulators.replay import Looped, Paced
from weftscan.simulators.spec import MM_PER_PX, PREFIX, RollSpec
lazy from weftscan.drivers.cameras.basler.device import BaslerDevice, connect
lazy from weftscan.drivers.cameras.group import Cameras
lazy from weftscan.simulators.emulator import Emulated
lazy from weftscan.simulators.faults import Script
lazy from weftscan.simulators.machine import Machine, usual_line
lazy from weftscan.simulators.rehearsal import running_line
lazy from weftscan.simulators.roll import SimulatedRoll

THROUGH_EMULATOR = "pylon-emulator"

SourceLike = str | os.PathLike[str] | np.ndarray


def open_source(
    source: SourceLike, mm_per_px: float | None = None, mm_per_line: float | None = None, assumed: Scale | None = None
) -> Source:
    """A recording, an image, a folder of images, a `sim:` roll or an array.

    Only images and arrays take their scale from the caller. Where none is given, they have the `assumed` one.
    """
    if isinstance(source, str) and source.startswith(PREFIX):
        return SimulatedRoll(RollSpec.parse(source))
    with refusing(source_name(source)):
        if not isinstance(source, np.ndarray) and is_recording(Path(source)):
            return Recording(Path(source))
    for name, pitch in (("--mm-per-px", mm_per_px), ("--mm-per-line", mm_per_line)):
        if pitch is not None and not 0.001 <= pitch <= 10:
            raise InputError(f"{name} {pitch:g}: must be from 0.001 to 10")
    scale = Scale(mm_per_px, mm_per_px) if mm_per_px else assumed or Scale(MM_PER_PX, MM_PER_PX)
    pictures = source if isinstance(source, np.ndarray) else Path(source)
    return ImageSource(pictures, Scale(scale.mm_per_px, mm_per_line or scale.mm_per_line))


def source_name(source: SourceLike) -> str:
    return ARRAY if isinstance(source, np.ndarray) else os.fspath(source)


def scale_note(source: Source, mm_per_px: float | None, mm_per_line: float | None) -> str:
    """What a user should know of the scale that was used."""
    if not isinstance(source, ImageSource):
        return "This source has a scale of its own, so the one given was not used." * bool(mm_per_px or mm_per_line)
    if mm_per_px is not None:
        return ""
    return f"The scale is assumed to be {source.calibration.scale.mm_per_px:g} mm a pixel; --mm-per-px sets it."


def open_replay(
    text: str,
    speed_m_per_min: float | None,
    loops: int | None = 1,
    through: str | None = None,
    faults: Path | None = None,
) -> Source:
    """A source as a line would deliver it. No speed means as fast as it is taken, and no loops for ever."""
    if through not in (None, THROUGH_EMULATOR):
        raise InputError(f"--through {through}: the only choice is {THROUGH_EMULATOR}")
    if through and faults:
        raise InputError("--faults runs simulated racers, so it cannot go with --through")
    if through:
        return Emulated(_recording(text), speed_m_per_min, loops or None)
    source = open_source(text)
    if faults:
        script = Script.load(faults, len(source.calibration.cameras))
        line = usual_line(source.calibration, script, speed_m_per_min)
        return Machine(Looped(source, loops or None), script, line, paced=speed_m_per_min is not None)
    return Paced(Looped(source, loops or None), speed_m_per_min)


def line_calibration(line: LineSettings) -> Calibration:
    """The line's calibration, once it is known to carry the cloth. No camera is touched."""
    if line.recording or line.calibration is None:
        return open_source(line.recording).calibration
    if not line.calibration.exists():
        check_capacity(line, line.planned())
        raise InputError(f"{line.calibration}: no such file; `weftscan calibrate` makes it")
    calibration = load_calibration(line.calibration)
    check_capacity(line, calibration)
    return calibration


def open_line(line: LineSettings, data: Path) -> Source:
    """The source that `[line]` describes, for the service that uses the folder `data`."""
    if line.device_class == SIMULATED:
        return running_line(line, line_calibration(line), data)
    return open_cameras(line)


def open_cameras(line: LineSettings, calibration: Calibration | None = None) -> Source:
    """Real or emulated cameras, or their recording. A `calibration` stands in for the stored one during set-up."""
    if line.device_class is None:
        return open_replay(line.recording, line.speed_m_per_min, None)
    if line.device_class == EMULATOR:
        return Emulated(_recording(line.recording), line.speed_m_per_min, None, line)
    return Cameras(
        line,
        calibration or line_calibration(line),
        partial(BaslerDevice, partial(connect, line.device_class)),
    )


def _recording(text: str) -> Recording:
    source = open_source(text)
    if not isinstance(source, Recording):
        raise InputError(f"{text}: the pylon emulator plays recordings only; `weftscan simulate` writes one")
    return source
