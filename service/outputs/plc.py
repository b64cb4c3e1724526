"""The machine's signals over Modbus TCP. docs/plc.md has the register map. This is no safety function."""

import logging
import time
from collections.abc import Callable
from enum import IntEnum
from ipaddress import IPv4Address, IPv4Network
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, IPvAnyAddress, IPvAnyNetwork, model_validator

from weftscan.errors import InputError
from weftscan.service.ipc.control import KeeperLink, KeeperUnreachable, LiveState, Order
from weftscan.service.outputs.alarms import Alarms, MarkerPosition
from weftscan.service.outputs.contract import Feedback, Output
from weftscan.service.outputs.encoder_check import EncoderCheck
lazy from weftscan.drivers.modbus import RegisterServer

MAP_VERSION = 1
FIRST_INPUT = 100
WORD = 1 << 16
STALE_S = 1.0  # a keeper that has been silent for this long vouches for nothing
PLC_SILENT_S = 5.0
LONGEST_LAG_S = 0.25  # by which the odometer is run forward to the present
MISSED_M = 1.0  # a mark this far past the marker leaves the queue

log = logging.getLogger(__name__)


class PlcSettings(BaseModel):
    """A Modbus TCP server for the machine's PLC. It is off without this section."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True)

    host: IPvAnyAddress = Field(default=IPv4Address("127.0.0.1"), description="The address to listen on.")
    port: int = Field(default=5020, ge=1, le=65535, description="Modbus's own 502 needs CAP_NET_BIND_SERVICE.")
    allow: tuple[IPvAnyNetwork, ...] = Field(
        default=(IPv4Network("127.0.0.1"),), min_length=1, description="The addresses or networks that may connect."
    )
    marker_distance_m: float = Field(
        default=0.0, ge=0, le=1000, description="Cloth between the cameras and the marker."
    )
    line_running: bool = Field(
        default=False, description='The PLC writes "line running", which shows up a dead encoder.'
    )
    machine_length: bool = Field(
        default=False, description="The PLC writes its own length, which shows up a slipping one."
    )
    silence_s: float = Field(
        default=5.0, gt=0, description="The encoder is dead if a running line gives nothing for so long."
    )
    compare_m: float = Field(default=20.0, ge=1, description="The two lengths are compared over this much cloth,")
    slip_percent: float = Field(default=3.0, gt=0, lt=100, description="and may differ by this much.")

    @model_validator(mode="after")
    def _somebody_can_connect(self) -> Self:
        if not self.host.is_loopback and all(network.is_loopback for network in self.allow):
            raise ValueError("listening beyond loopback needs the PLC's address in `allow`")
        return self


class Input(IntEnum):
    """Offsets from FIRST_INPUT."""

    START_ROLL = 0
    END_ROLL = 1
    SEAM = 2
    ACKNOWLEDGE = 3
    MARK_DONE = 4
    LINE_RUNNING = 5
    MACHINE_LENGTH = 6  # two registers
    ROLL_NUMBER = 8  # two registers


INPUTS = 10


def _millimetres(metres: float) -> tuple[int, int]:
    """32 bits, high word first, in two's complement."""
    return divmod(round(metres * 1000) % WORD**2, WORD)


def _long(registers: list[int], first: int) -> int:
    return registers[first] * WORD + registers[first + 1]


def _word(mark: MarkerPosition) -> int:
    """From 1 to 65535, so that 0 can mean none."""
    return (mark.serial - 1) % (WORD - 1) + 1


class Plc(Output):
    """The keeper's thread calls `publish`. The server's threads only read what that leaves, and use the link."""

    section = "plc"

    def __init__(self, settings: PlcSettings, alarms: Alarms, link: KeeperLink) -> None:
        super().__init__(settings, alarms, link)
        self._settings = settings
        self._encoder = EncoderCheck(settings.silence_s, settings.compare_m, settings.slip_percent)
        self._state = LiveState()
        self._heartbeat = 0
        self._done: frozenset[MarkerPosition] = frozenset()
        self._published_at = self._asked_at = self._written_at = -PLC_SILENT_S
        self._inputs = [0] * INPUTS
        self._refusal = ""
        inputs = range(FIRST_INPUT, FIRST_INPUT + INPUTS)
        self._server = RegisterServer(
            (str(settings.host), settings.port), settings.allow, self._outputs, inputs, self._take
        )

    def publish(self, state: LiveState) -> Feedback:
        now, settings, inputs = time.monotonic(), self._settings, self._inputs
        self._state, self._published_at = state, now
        self._heartbeat = (self._heartbeat + 1) % WORD
        wired = settings.line_running or settings.machine_length
        supervising = wired and now - self._written_at < PLC_SILENT_S
        if supervising and state.ready:
            machine_m = _long(inputs, Input.MACHINE_LENGTH) / 1000 if settings.machine_length else None
            running = settings.line_running and bool(inputs[Input.LINE_RUNNING])
            self._encoder.add(now, state.travelled_m, running, machine_m)
        else:
            self._encoder.reset()
        warnings = (
            "the PLC is not reading its signals" * (now - self._asked_at > PLC_SILENT_S),
            "the PLC is not writing, so the encoder is unsupervised" * (wired and not supervising),
            self._refusal,
            self._encoder.fault,
        )
        return Feedback(tuple(filter(None, warnings)), supervising, self._encoder.fault)

    def close(self) -> None:
        self._server.close()

    def _outputs(self) -> list[int]:
        self._asked_at = now = time.monotonic()
        state, alarms = self._state, self._alarms.active
        fresh = now - self._published_at < STALE_S
        here_m, marker_m = self._odometer_m(now), self._settings.marker_distance_m
        marks = self._waiting_marks(here_m)
        head = [0] * 6
        if marks:
            due_m = marks[0].travelled_m + marker_m
            across_mm = round(marks[0].across_mm) % WORD
            head = [_word(marks[0]), across_mm, *_millimetres(due_m), *_millimetres(due_m - here_m)]
        return [
            MAP_VERSION,
            self._heartbeat,
            int(fresh and state.ready),
            int(fresh and state.inspecting),
            int(bool(alarms or state.warnings)),
            int(any(alarm.action == "stop" for alarm in alarms)),
            int(state.order is not None),
            int(bool(self._refusal)),
            *_millimetres(state.length_m),
            *_millimetres(here_m),
            min(round(state.speed_m_per_min * 10), WORD - 1),
            len(marks),
            *head,
        ]

    def _odometer_m(self, now: float) -> float:
        """The cloth under the cameras now, which is ahead of the last that was inspected."""
        seen_m, seen_at = self._alarms.sighting
        ahead_m = self._state.speed_m_per_min / 60 * min(now - seen_at, LONGEST_LAG_S)
        return max(seen_m + ahead_m, self._state.travelled_m)

    def _waiting_marks(self, here_m: float) -> list[MarkerPosition]:
        """In the order in which they reach the marker, which is not always that in which they were found."""
        oldest_m = here_m - self._settings.marker_distance_m - MISSED_M
        waiting = (mark for mark in self._alarms.marks if mark.travelled_m >= oldest_m and mark not in self._done)
        return sorted(waiting, key=lambda mark: mark.travelled_m)

    def _take(self, before: list[int], inputs: list[int]) -> None:
        self._inputs, self._written_at = inputs, time.monotonic()
        if inputs[Input.MARK_DONE] != before[Input.MARK_DONE]:
            done = {mark for mark in self._alarms.marks if mark in self._done or _word(mark) == inputs[Input.MARK_DONE]}
            self._done = frozenset(done)
        number = _long(inputs, Input.ROLL_NUMBER)
        commands: tuple[tuple[Input, Callable[[], None]], ...] = (
            (Input.END_ROLL, self._link.end_roll),
            (Input.START_ROLL, lambda: self._start_roll(number)),
            (Input.SEAM, self._link.seam),
            (Input.ACKNOWLEDGE, self._link.acknowledge),
        )
        for register, command in commands:
            if inputs[register] and not before[register]:
                try:
                    command()
                    self._refusal = ""
                except (InputError, KeeperUnreachable) as error:
                    self._refusal = f"the PLC's last command was refused: {error}"
                    log.warning("%s", self._refusal)

    def _start_roll(self, number: int) -> None:
        if not number and self._link.live().state.queued:
            self._link.seam()
        else:
            self._link.start_roll(Order(str(number or "")))
