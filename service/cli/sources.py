"""From what the user typed to a source of strips."""

from functools import partial
from pathlib import Path

from drivers.calibration import load_calibration
from drivers.camera import Calibration, Scale, Source
from drivers.checked import refusing
from drivers.errors import InputError
from drivers.line import EMULATOR, LineSettings, check_capacity
from drivers.recording import Recording, is_recording
from simulators.replay import Looped, Paced
from simulators.spec import MM_PER_PX, PREFIX, RollSpec

THROUGH_EMULATOR = "pylon-emulator"


def open_source(text: str, mm_per_px: float | None = None, mm_per_line: float | None = None) -> Source:
    """A recording, an image, a folder of images or a `sim:` roll. Only images take their scale from the caller."""
    if text.startswith(PREFIX):
        from simulators.roll import SimulatedRoll

        return SimulatedRoll(RollSpec.parse(text))
    with refusing(text):
        if is_recording(Path(text)):
            return Recording(Path(text))
    from drivers.images import ImageSource

    for name, pitch in (("--mm-per-px", mm_per_px), ("--mm-per-line", mm_per_line)):
        if pitch is not None and not 0.001 <= pitch <= 10:
            raise InputError(f"{name} {pitch:g}: must be from 0.001 to 10")
    across = mm_per_px or MM_PER_PX
    return ImageSource(Path(text), Scale(across, mm_per_line or across))


def open_replay(
    text: str,
    speed_m_per_min: float | None,
    loops: int | None = 1,
    through: str | None = None,
    faults: Path | None = None,
    first_line: int = 0,
) -> Source:
    """A source as a line would deliver it. No speed means as fast as it is taken, and no loops for ever."""
    if through not in (None, THROUGH_EMULATOR):
        raise InputError(f"--through {through}: the only choice is {THROUGH_EMULATOR}")
    if through and faults:
        raise InputError("--faults runs simulated racers, so it cannot go with --through")
    if through:
        from simulators.emulator import Emulated

        return Emulated(_recording(text), speed_m_per_min, loops or None, first_line=first_line)
    source = open_source(text)
    if faults:
        from simulators.faults import Script
        from simulators.machine import Machine

        script = Script.load(faults, len(source.calibration.cameras))
        return Machine(Looped(source, loops or None), script, speed_m_per_min, first_line)
    return Paced(Looped(source, loops or None, first_line), speed_m_per_min)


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


def open_cameras(line: LineSettings, first_line: int = 0, calibration: Calibration | None = None) -> Source:
    """The source that `[line]` describes. A `calibration` stands in for the stored one during set-up."""
    if line.device_class is None:
        return open_replay(line.recording, line.speed_m_per_min, None, first_line=first_line)
    if line.device_class == EMULATOR:
        from simulators.emulator import Emulated

        return Emulated(_recording(line.recording), line.speed_m_per_min, None, line, first_line)
    from drivers.basler.cameras import Cameras
    from drivers.basler.device import connect

    return Cameras(line, calibration or line_calibration(line), partial(connect, line.device_class), first_line)


def _recording(text: str) -> Recording:
    source = open_source(text)
    if not isinstance(source, Recording):
        raise InputError(f"{text}: the pylon emulator plays recordings only; `weftscan simulate` writes one")
    return source
