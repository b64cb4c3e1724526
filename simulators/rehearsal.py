"""The line that `device_class = "simulated"` describes, for rehearsing from commissioning to a running service."""

import hashlib
import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from weftscan.drivers.calibration import MOST_CAMERAS
from weftscan.drivers.cameras.basler.device import Listed
from weftscan.drivers.line import LineSettings
from weftscan.drivers.source import Calibration, Loss, Strip
from weftscan.errors import InputError, refusing
from weftscan.files import read_small, write_atomically
from weftscan.simulators.faults import Script
from weftscan.simulators.machine import MOST_KEPT_LINES, Machine, motion_of
from weftscan.simulators.roll import SimulatedRoll
from weftscan.simulators.spec import PREFIX, RollSpec
from weftscan.simulators.web import Scene

CAMERAS = [Listed(f"2100000{n}", "simulated racer", f"192.168.1{n}.2") for n in range(1, MOST_CAMERAS + 1)]
STATE_FILE = "simulated-line.json"

Staging = Callable[[Calibration], Scene]  # what an engineer puts under cameras of this true geometry


class _Endless:
    """The line's cloth again and again, or a scene in its place."""

    lines = None

    def __init__(self, line: LineSettings, staging: Staging | None) -> None:
        if not line.simulated_cloth.startswith(PREFIX):
            raise InputError(f"simulated_cloth = {line.simulated_cloth!r}: must begin with {PREFIX}")
        unknown = {camera.serial for camera in line.cameras} - {camera.serial for camera in CAMERAS}
        if unknown:
            raise InputError(
                f"camera {min(unknown)}: not found; `weftscan cameras --device-class simulated` lists them"
            )
        joint = "&" if "?" in line.simulated_cloth else "?"
        spec = RollSpec.parse(f"{line.simulated_cloth}{joint}cameras={len(line.cameras)}&camera_px={line.camera_px}")
        self._roll = SimulatedRoll(spec)
        self.calibration = self._roll.calibration
        self._scene = staging(self.calibration) if staging else None
        self.from_line = 0

    def strips(self) -> Iterator[Strip]:
        passed, from_line = divmod(self.from_line, self._roll.lines)
        for number in itertools.count(passed):
            for strip in self._roll.strips(from_line if number == passed else 0, self._scene):
                yield replace(strip, first_line=strip.first_line + number * self._roll.lines)


class MachineState(BaseModel):
    """What a real machine and its cameras keep while the service is stopped."""

    digest: str  # of the cloth and the script
    began: float  # on the wall clock
    encoder_zeros: list[tuple[int, int]] = []


class _RunningOn(Machine):
    """It goes on while the service is stopped, as a real machine would."""

    def __init__(self, line: LineSettings, calibration: Calibration, data: Path) -> None:
        cloth, script, self._path = _Endless(line, None), _script(line), data / STATE_FILE
        digest = _digest([line.simulated_cloth, str(line.speed_m_per_min), script.model_dump_json()])
        self._state = MachineState(digest=digest, began=time.time())
        motion = motion_of(script, line, cloth.calibration.scale.mm_per_line)
        if self._path.exists():
            with refusing(self._path):
                if (state := MachineState.model_validate_json(read_small(self._path))).digest == digest:
                    self._state = state
                    motion.skip_to(time.time() - state.began)
        cloth.from_line = max(motion.earliest_line - 1, motion.line - MOST_KEPT_LINES, 0)
        super().__init__(cloth, script, line, True, calibration, motion)
        for racer, zero in zip(self.racers, self._state.encoder_zeros, strict=False):
            racer.encoder_zero = zero

    def strips(self) -> Iterator[Strip | Loss]:
        self._save()
        for event in super().strips():
            if [racer.encoder_zero for racer in self.racers] != self._state.encoder_zeros:
                self._save()
            yield event

    def _save(self) -> None:
        self._state.began = time.time() - self.clock()
        self._state.encoder_zeros = [racer.encoder_zero for racer in self.racers]
        with refusing(self._path):
            write_atomically(self._path, self._state.model_dump_json().encode())


def running_line(line: LineSettings, calibration: Calibration, data: Path) -> Machine:
    """For the service. `data` keeps the time at which this cloth and script began."""
    return _RunningOn(line, calibration, data)


def staged_line(line: LineSettings, calibration: Calibration, staging: Staging | None) -> Machine:
    """For one step of commissioning, which sees the line from its beginning.

    What free-running cameras see is kept sliding, and the target waits until they have started.
    """
    script = _script(line).model_copy(update={"moving_start": line.trigger == "free run"})
    return Machine(_Endless(line, staging), script, line, calibration=calibration)


def _script(line: LineSettings) -> Script:
    return Script.load(line.simulated_faults, len(line.cameras)) if line.simulated_faults else Script()


def _digest(texts: Sequence[str]) -> str:
    return hashlib.blake2b("\n".join(texts).encode(), digest_size=8).hexdigest()
