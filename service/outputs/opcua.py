"""The machine's signals over OPC UA. docs/plc.md lists the nodes. This is no safety function."""

import importlib.util
import logging
import math
from collections.abc import Callable, Mapping
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path
from typing import Self

from pydantic import Field, IPvAnyAddress, model_validator

from weftscan import VERSION
from weftscan.errors import InputError
from weftscan.service.access.lockout import TooManyFailures
from weftscan.service.access.logins import Logins
from weftscan.service.access.users import Users
from weftscan.service.ipc.control import KeeperLink, LiveState, Order
from weftscan.service.model import Metre
from weftscan.service.outputs.alarms import Alarms
from weftscan.service.outputs.contract import Feedback, Output
from weftscan.service.outputs.machine import MachineSettings, MachineSignals, Signals
lazy from weftscan.drivers.opcua.certificate import Identity
lazy from weftscan.drivers.opcua.server import Method, NodeServer, Right, Value

MODEL_VERSION = 1
LINE_RUNNING, MACHINE_LENGTH = "Machine.LineRunning", "Machine.LengthM"
RIGHTS: dict[str | None, Right] = {"operator": "command", "viewer": "read", None: "nothing"}

log = logging.getLogger(__name__)


class OpcUaSettings(MachineSettings):
    """An OPC UA server for the machine's PLC or the mill's systems. It is off without this section."""

    host: IPvAnyAddress = Field(
        default=IPv4Address("127.0.0.1"),
        description="The address to listen on. On any but loopback, clients must encrypt and log in.",
    )
    port: int = Field(default=4840, ge=1, le=65535, description="Clients connect to opc.tcp://HOST:PORT.")
    certificate: Path | None = Field(
        default=None, description="In PEM or DER. Unset: one is made in the data folder.", examples=["server.der"]
    )
    key: Path | None = Field(default=None, description="Its private key.", examples=["server.pem"])
    warn_if_unread: bool = Field(default=False, description="Warn when no client has asked anything for 5 s.")

    @model_validator(mode="after")
    def _usable(self) -> Self:
        if bool(self.certificate) != bool(self.key):
            raise ValueError("give both `certificate` and `key`, or neither")
        return self


def check_opcua(settings: OpcUaSettings, data: Path) -> None:
    """Refuse to start with a server that nobody could use."""
    if not importlib.util.find_spec("asyncua"):
        raise InputError("[opcua] needs its library: run install.sh again, or pip install 'weftscan[opcua]'")
    if not settings.host.is_loopback and not Users(data).all():
        raise InputError(f"{data}: OPC UA beyond loopback needs a login; make one with `weftscan users add NAME`")
    if settings.certificate and settings.key:
        Identity.load(settings.certificate, settings.key)


class OpcUa(Output):
    """Also the server's `Model`, whose methods the server's threads call."""

    section = "opcua"
    version = VERSION

    def __init__(self, settings: OpcUaSettings, alarms: Alarms, link: KeeperLink, data: Path) -> None:
        super().__init__(settings, alarms, link, data)
        check_opcua(settings, data)
        self._settings, self._logins = settings, Logins(data)
        self._machine = machine = MachineSignals(settings, alarms, link, "the OPC UA client")
        self.inputs: dict[str, Value] = {LINE_RUNNING: False, MACHINE_LENGTH: 0.0}
        roll: Mapping[str, type[Value]] = {"Number": str, "Style": str, "Lot": str}
        self.methods = {
            "StartRoll": self._command(lambda *texts: machine.start_roll(Order(*texts)), roll),
            "QueueRoll": self._command(lambda *texts: link.queue_roll(Order(*texts), last=True), roll),
            "EndRoll": self._command(link.end_roll, {}),
            "Seam": self._command(link.seam, {}),
            "Acknowledge": self._command(link.acknowledge, {}),
            "StopDone": self._command(link.stop_done, {"Number": int}),
            "MarkDone": Method(machine.mark_done, {"Id": int}),
        }
        own = settings.certificate and settings.key and Identity.load(settings.certificate, settings.key)
        self._server = NodeServer(settings.host, settings.port, own or Identity.kept_in(data), self)

    def publish(self, state: LiveState) -> Feedback:
        feedback = self._machine.publish(state, self._settings.warn_if_unread)
        self._server.refresh()
        return feedback

    def alarm_raised(self) -> None:
        self._server.refresh()

    def close(self) -> None:
        self._server.close()

    def read(self) -> dict[str, Value]:
        return _variables(self._machine.read())

    def written(self, name: str, value: Value) -> None:
        if math.isfinite(float(value)):
            self.inputs[name] = value
            self._machine.take_motion(bool(self.inputs[LINE_RUNNING]), float(self.inputs[MACHINE_LENGTH]))

    def log_in(self, name: str, password: str, address: str) -> Callable[[], Right] | None:
        try:
            role = self._logins.lasting(name, password, address)
        except TooManyFailures:
            return None
        if role is None:
            log.warning("OPC UA refused the login of %r from %s", name[:80], address)
            return None
        return lambda: RIGHTS[role()]

    def asked(self) -> None:
        self._machine.note_asked()

    def _command(self, call: Callable[..., None], arguments: Mapping[str, type[Value]]) -> Method:
        return Method(lambda *values: self._machine.command(partial(call, *values)), arguments)


def _variables(signals: Signals) -> dict[str, Value]:
    """Each keeps its type, which the server takes from its first value."""
    state, mark, last = signals.state, signals.mark, signals.last_roll
    stop = state.next_stop
    order, queued = state.order or Order(), state.queued or Order()
    return {
        "Version": MODEL_VERSION,
        "Line.Heartbeat": signals.heartbeat,
        "Line.Ready": bool(signals.ready),
        "Line.Inspecting": signals.inspecting,
        "Line.Status": str(state.status),
        "Line.Reason": str(state.reason),
        "Line.Warning": bool(signals.warnings),
        "Line.WarningText": "\n".join(signals.warnings),
        "Line.StopRequest": signals.stop_request,
        "Line.CommandRefused": bool(signals.refusal),
        "Line.Refusal": signals.refusal,
        "Line.OdometerM": float(signals.odometer_m),
        "Line.SpeedMPerMin": float(state.speed_m_per_min),
        "Roll.Started": state.order is not None,
        "Roll.Number": order.number,
        "Roll.Style": state.style,
        "Roll.Lot": order.lot,
        "Roll.Order": order.order,
        "Roll.LengthM": float(state.length_m),
        "Roll.Defects": max(state.defects, 0),
        "Queue.Rolls": len(state.queue),
        "Queue.NextNumber": queued.number,
        "Mark.Waiting": signals.marks,
        "Mark.Id": mark.id,
        "Mark.AcrossMm": float(mark.across_mm),
        "Mark.DueM": float(mark.due_m),
        "Mark.ToGoM": float(mark.to_go_m),
        "NextStop.Number": stop.number if stop else 0,
        "NextStop.Roll": stop.roll if stop else "",
        "NextStop.Kind": stop.kind if stop else "",
        "NextStop.AtM": float(stop.at_m if stop else 0),
        "NextStop.Left": stop.left if stop else 0,
        "LastRoll.Number": last.number,
        "LastRoll.Style": last.style,
        "LastRoll.Lot": last.lot,
        "LastRoll.Verdict": last.verdict,
        "LastRoll.Quality": last.quality,
        "LastRoll.Points": last.points,
        "LastRoll.PointsPer100": float(last.points_per_100),
        "LastRoll.LengthM": float(last.length_m),
        "LastRoll.Defects": last.defects,
        **_measurements(state.metre),
    }


def _measurements(metre: Metre | None) -> dict[str, Value]:
    start_m, metre = metre.start_m if metre else None, metre or Metre(0.0)
    left, middle, right = metre.shade or (None, None, None)
    measured = {
        "StartM": start_m,
        "WidthMm": metre.width_mm,
        "ShadeLeft": left,
        "ShadeMiddle": middle,
        "ShadeRight": right,
        "BarrePercent": metre.barre_percent,
        "SkewPercent": metre.skew_percent,
        "BowPercent": metre.bow_percent,
        "PicksPerCm": metre.picks_per_cm,
        "EndsPerCm": metre.ends_per_cm,
    }
    return {f"Metre.{name}": math.nan if value is None else float(value) for name, value in measured.items()}
