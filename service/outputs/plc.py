"""The machine's signals over Modbus TCP. docs/plc.md has the register map. This is no safety function."""

import contextlib
from collections.abc import Callable
from enum import IntEnum
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import Self

from pydantic import Field, IPvAnyAddress, IPvAnyNetwork, model_validator

from weftscan.errors import InputError
from weftscan.service.ipc.control import KeeperLink, LastRoll, LiveState, NextStop, Order
from weftscan.service.outputs.alarms import Alarms
from weftscan.service.outputs.contract import Feedback, Output
from weftscan.service.outputs.machine import WORD, MachineSettings, MachineSignals
lazy from weftscan.drivers.modbus import RegisterServer

MAP_VERSION = 1
STOP_KINDS = {"cut": 1, "mend": 2}
FIRST_INPUT = 100
VERDICTS = ("", "pass", "fail", "incomplete")  # each is told by its index
QUALITIES = ("", "first", "second", "reject")


class PlcSettings(MachineSettings):
    """A Modbus TCP server for the machine's PLC. It is off without this section."""

    host: IPvAnyAddress = Field(default=IPv4Address("127.0.0.1"), description="The address to listen on.")
    port: int = Field(default=5020, ge=1, le=65535, description="Modbus's own 502 needs CAP_NET_BIND_SERVICE.")
    allow: tuple[IPvAnyNetwork, ...] = Field(
        default=(IPv4Network("127.0.0.1"),), min_length=1, description="The addresses or networks that may connect."
    )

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
    STOP_DONE = 10


INPUTS = 11


def _words(value: int) -> tuple[int, int]:
    """32 bits, high word first, in two's complement."""
    return divmod(value % WORD**2, WORD)


def _millimetres(metres: float) -> tuple[int, int]:
    return _words(round(metres * 1000))


def _long(registers: list[int], first: int) -> int:
    return registers[first] * WORD + registers[first + 1]


def _last_roll(roll: LastRoll) -> list[int]:
    number = int(roll.number) if roll.number.isascii() and roll.number.isdigit() else 0
    return [
        VERDICTS.index(roll.verdict),
        QUALITIES.index(roll.quality),
        *_words(roll.points),
        *_words(min(round(roll.points_per_100 * 100), WORD**2 // 2 - 1)),
        *_words(number if number < WORD**2 else 0),
        *_millimetres(roll.length_m),
    ]


def _next_stop(stop: NextStop | None) -> list[int]:
    if stop is None:
        return [0] * 5
    return [_stop_id(stop), STOP_KINDS[stop.kind], *_millimetres(stop.at_m), min(stop.left, WORD - 1)]


def _stop_id(stop: NextStop) -> int:
    """From 1 to 65535, so that 0 can mean none."""
    return (stop.number - 1) % (WORD - 1) + 1


class Plc(Output):
    section = "plc"

    def __init__(self, settings: PlcSettings, alarms: Alarms, link: KeeperLink, data: Path) -> None:
        super().__init__(settings, alarms, link, data)
        self._machine = MachineSignals(settings, alarms, link, "the PLC")
        inputs = range(FIRST_INPUT, FIRST_INPUT + INPUTS)
        self._server = RegisterServer(
            (str(settings.host), settings.port), settings.allow, self._outputs, inputs, self._take
        )

    def publish(self, state: LiveState) -> Feedback:
        return self._machine.publish(state, warn_if_unread=True)

    def close(self) -> None:
        self._server.close()

    def _outputs(self) -> list[int]:
        self._machine.note_asked()
        signals = self._machine.read()
        state, mark = signals.state, signals.mark
        return [
            MAP_VERSION,
            signals.heartbeat,
            int(signals.ready),
            int(signals.inspecting),
            int(bool(signals.warnings)),
            int(signals.stop_request),
            int(state.order is not None),
            int(bool(signals.refusal)),
            *_millimetres(state.length_m),
            *_millimetres(signals.odometer_m),
            min(round(state.speed_m_per_min * 10), WORD - 1),
            signals.marks,
            mark.id,
            round(mark.across_mm) % WORD,
            *_millimetres(mark.due_m),
            *_millimetres(mark.to_go_m),
            *_last_roll(signals.last_roll),
            *_next_stop(state.next_stop),
        ]

    def _take(self, before: list[int], inputs: list[int]) -> None:
        machine = self._machine
        machine.take_motion(bool(inputs[Input.LINE_RUNNING]), _long(inputs, Input.MACHINE_LENGTH) / 1000)
        if inputs[Input.MARK_DONE] != before[Input.MARK_DONE]:
            machine.mark_done(inputs[Input.MARK_DONE])
        stop, done = machine.read().state.next_stop, inputs[Input.STOP_DONE]
        if stop and done != before[Input.STOP_DONE] and done:
            with contextlib.suppress(InputError):
                machine.command(lambda: self._link.stop_done(stop.number + done - _stop_id(stop)))
        order = Order(str(_long(inputs, Input.ROLL_NUMBER) or ""))
        commands: tuple[tuple[Input, Callable[[], None]], ...] = (
            (Input.END_ROLL, self._link.end_roll),
            (Input.START_ROLL, lambda: machine.start_roll(order)),
            (Input.SEAM, self._link.seam),
            (Input.ACKNOWLEDGE, self._link.acknowledge),
        )
        for register, command in commands:
            if inputs[register] and not before[register]:
                with contextlib.suppress(InputError):  # the register "command refused" tells of it
                    machine.command(command)
