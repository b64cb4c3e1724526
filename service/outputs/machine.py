"""What the machine's PLC is told and may command, whichever protocol carries it. This is no safety function."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict, Field

from weftscan.errors import InputError
from weftscan.service.ipc.control import KeeperLink, KeeperUnreachable, LastRoll, LiveState, Order
from weftscan.service.outputs.alarms import Alarms, MarkerPosition
from weftscan.service.outputs.contract import Feedback
from weftscan.service.outputs.encoder_check import EncoderCheck

WORD = 1 << 16
STALE_S = 1.0  # a keeper that has been silent for this long vouches for nothing
PLC_SILENT_S = 5.0
LONGEST_LAG_S = 0.25  # by which the odometer is run forward to the present
MISSED_M = 1.0  # a mark this far past the marker leaves the queue

log = logging.getLogger(__name__)


class MachineSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, validate_default=True)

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


@dataclass(frozen=True)
class NextMark:
    id: int = 0  # from 1 to 65535, so that 0 can mean none
    across_mm: float = 0.0
    due_m: float = 0.0  # on the odometer
    to_go_m: float = 0.0


@dataclass(frozen=True)
class Signals:
    state: LiveState
    heartbeat: int
    ready: bool
    inspecting: bool
    warnings: tuple[str, ...]  # the alarms' too, those that ask for a stop first
    stop_request: bool
    refusal: str  # of the last command
    odometer_m: float
    marks: int
    mark: NextMark
    last_roll: LastRoll


def _mark_id(mark: MarkerPosition) -> int:
    return (mark.serial - 1) % (WORD - 1) + 1


class MachineSignals:
    """The keeper's thread calls `publish`. A server's threads only read what that leaves, and use the link."""

    def __init__(self, settings: MachineSettings, alarms: Alarms, link: KeeperLink, client: str) -> None:
        """`client` is what warnings call the other end."""
        self._settings, self._alarms, self._link, self._client = settings, alarms, link, client
        self._encoder = EncoderCheck(settings.silence_s, settings.compare_m, settings.slip_percent)
        self._state = LiveState()
        self._heartbeat = 0
        self._done: frozenset[MarkerPosition] = frozenset()
        self._published_at = self._asked_at = self._written_at = -PLC_SILENT_S
        self._running, self._machine_m = False, 0.0
        self._refusal = ""

    def publish(self, state: LiveState, warn_if_unread: bool) -> Feedback:
        now, settings = time.monotonic(), self._settings
        self._state, self._published_at = state, now
        self._heartbeat = (self._heartbeat + 1) % WORD
        wired = settings.line_running or settings.machine_length
        supervising = wired and now - self._written_at < PLC_SILENT_S
        if supervising and state.ready:
            machine_m = self._machine_m if settings.machine_length else None
            self._encoder.add(now, state.travelled_m, settings.line_running and self._running, machine_m)
        else:
            self._encoder.reset()
        warnings = (
            f"{self._client} is not reading its signals" * (warn_if_unread and now - self._asked_at > PLC_SILENT_S),
            f"{self._client} is not writing, so the encoder is unsupervised" * (wired and not supervising),
            self._refusal and f"{self._client}'s last command was refused: {self._refusal}",
            self._encoder.fault,
        )
        return Feedback(tuple(filter(None, warnings)), supervising, self._encoder.fault)

    def read(self) -> Signals:
        """As of this moment: the stop request and the odometer do not wait for the keeper's next `publish`."""
        now, state, alarms = time.monotonic(), self._state, self._alarms.active
        fresh = now - self._published_at < STALE_S
        here_m = self._odometer_m(now)
        marks, mark = self._waiting_marks(here_m), NextMark()
        if marks:
            due_m = marks[0].travelled_m + self._settings.marker_distance_m
            mark = NextMark(_mark_id(marks[0]), marks[0].across_mm, due_m, due_m - here_m)
        return Signals(
            state=state,
            heartbeat=self._heartbeat,
            ready=fresh and state.ready,
            inspecting=fresh and state.inspecting,
            warnings=(*(f"{alarm.rule}: {alarm.message}" for alarm in alarms), *state.warnings),
            stop_request=any(alarm.action == "stop" for alarm in alarms),
            refusal=self._refusal,
            odometer_m=here_m,
            marks=len(marks),
            mark=mark,
            last_roll=(fresh and state.last_roll) or LastRoll(),
        )

    def note_asked(self) -> None:
        self._asked_at = time.monotonic()

    def take_motion(self, running: bool, machine_m: float) -> None:
        self._running, self._machine_m, self._written_at = running, machine_m, time.monotonic()

    def mark_done(self, mark_id: int) -> None:
        self._done = frozenset(mark for mark in self._alarms.marks if mark in self._done or _mark_id(mark) == mark_id)

    def start_roll(self, order: Order) -> None:
        """With nothing named, the queued roll starts if there is one."""
        if order == Order() and self._link.live().state.queued:
            self._link.seam()
        else:
            self._link.start_roll(order)

    def command(self, command: Callable[[], None]) -> None:
        """A refusal is raised as an InputError, and is shown until a command succeeds."""
        try:
            command()
            self._refusal = ""
        except (InputError, KeeperUnreachable) as error:
            self._refusal = str(error)
            log.warning("%s's last command was refused: %s", self._client, error)
            if isinstance(error, InputError):
                raise
            raise InputError(self._refusal) from error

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
