"""How the console, the PLC and `weftscan status` talk to the keeper.

Everything is a question and its answer, so a reader that stalls costs the keeper nothing.
"""

import contextlib
import os
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import zmq
from numpy.typing import NDArray

from weftscan.errors import Conflict, InputError
from weftscan.service.ipc.wire import Codec
from weftscan.service.model import Metre, Origin

LESSON_M = (0.1, 100.0)  # the least and the most cloth to teach from
CANCELLED = "the lesson was cancelled"  # the text of its event "teaching failed"
LOCK_FILE = "daemon.lock"  # in the data folder; its first line is the running keeper's endpoint

Answer = TypeVar("Answer")


class Status(StrEnum):
    STARTING = "starting"
    INSPECTING = "inspecting"
    STANDING = "standing"
    NO_CLOTH = "no cloth"
    NOT_INSPECTING = "not inspecting"


class KeeperUnreachable(Exception):
    """The keeper did not answer in time."""


@dataclass(frozen=True)
class Order(Origin):
    """What is known of a roll before it runs."""

    number: str = ""  # empty: named after the time it starts
    style: str = ""  # empty: the style in use
    lot: str = ""

    def details(self) -> dict[str, str]:
        """All but its number."""
        return {"style": self.style, "lot": self.lot, **self.origin()}


@dataclass(frozen=True)
class AlarmedDefect:
    name: str  # its class
    size_mm: float  # its longer side
    position_m: float  # of its start, from the roll's
    across_mm: float  # of its centre, from the first camera's first pixel
    number: int  # within its roll
    roll_id: int | None = None  # None until the roll is stored
    roll: str = ""  # the roll's number


@dataclass(frozen=True)
class Alarm:
    rule: str
    action: str  # "lamp" or "stop"
    message: str  # of the worst defect, or else of the first time
    raised: float = 0.0  # Unix time, of the first time
    times: int = 1  # that it was raised since the last acknowledgement
    acknowledged: bool = False  # but its cause lasts
    defect: AlarmedDefect | None = None  # the largest since the last acknowledgement
    serial: int = 0  # higher than any before, each time an alarm appears or shows another defect


StopKind = Literal["cut", "mend"]


@dataclass(frozen=True)
class NextStop:
    """Of the rewinding table that the PLC has been given."""

    roll_id: int
    roll: str  # its number
    number: int  # the stop's, from 1
    kind: StopKind
    at_m: float  # from the end at which rewinding began
    left: int  # stops, with this one
    stale: bool = False  # the roll has changed since its plan was accepted


@dataclass(frozen=True)
class LastRoll:
    """The last roll that somebody started and that has ended. All after `lot` is empty until it has been graded."""

    number: str = ""
    style: str = ""
    lot: str = ""
    verdict: str = ""  # "pass", "fail" or "incomplete"
    quality: str = ""  # "first", "second" or "reject"; empty if it is incomplete
    points: int = 0
    points_per_100: float = 0.0  # in the units of its rules
    length_m: float = 0.0
    defects: int = 0


@dataclass(frozen=True)
class LiveState:
    status: Status = Status.STARTING
    reason: str = ""  # why it is not inspecting
    ready: bool = False  # acquisition and a worker are up, and results can be stored
    roll_id: int | None = None  # the open roll's key in the store
    order: Order | None = None  # None while cloth runs with no roll started
    queued: Order | None = None  # the first of `queue`
    queue: tuple[Order, ...] = ()  # each starts at a seam
    style: str = ""
    length_m: float = 0.0  # of the open roll
    travelled_m: float = 0.0  # since the daemon started
    speed_m_per_min: float = 0.0
    mm_per_px: float = 0.0
    mm_per_line: float = 0.0
    width_px: int = 0
    edges_px: tuple[int, int] | None = None
    defects: int = 0  # in the open roll
    metre: Metre | None = None  # the open roll's last whole one
    workers: int = 0
    teaching: str = ""  # the style being taught
    teaching_share: float = 0.0  # how much of its cloth has passed; at 1.0 it is being fitted
    encoder_supervised: bool = False
    warnings: tuple[str, ...] = ()
    alarms: tuple[Alarm, ...] = ()
    last_roll: LastRoll | None = None
    next_stop: NextStop | None = None

    @property
    def inspecting(self) -> bool:
        """Whether cloth that passes now is inspected. Standing cloth is healthy."""
        return self.status in (Status.INSPECTING, Status.STANDING)


@dataclass(frozen=True)
class Event:
    """Something that happened, and is already in the store."""

    serial: int  # counts up from 1 each time the daemon starts
    kind: str  # "defect", "absorbed", "gap", "roll started", "roll ended", "taught" or "teaching failed"
    roll_id: int | None = None
    number: int | None = None  # the defect's, within its roll
    text: str = ""


@dataclass(frozen=True, eq=False)
class Live:
    state: LiveState
    events: tuple[Event, ...]


@dataclass(frozen=True, eq=False)
class View:
    """The last metres of web, newest line last, shrunk by OVERVIEW_PX."""

    pixels: NDArray[np.uint8]


@dataclass(frozen=True)
class Text:
    text: str = ""


@dataclass(frozen=True)
class Refusal:
    reason: str
    conflict: bool = False


@dataclass(frozen=True)
class GetLive:
    after: int | None = None  # the serial of the last event seen; None asks for no events


@dataclass(frozen=True)
class GetView:
    """Answered by `View`."""


@dataclass(frozen=True)
class GetMetrics:
    """Answered by `Text`."""


@dataclass(frozen=True)
class StartRoll:
    order: Order
    running: str | None = None


@dataclass(frozen=True)
class EndRoll:
    roll_id: int | None = None


@dataclass(frozen=True)
class QueueRoll:
    order: Order
    last: bool = False


@dataclass(frozen=True)
class UnqueueRoll:
    number: str | None = None


@dataclass(frozen=True)
class SeamPassing:
    number: str | None = None


@dataclass(frozen=True)
class Acknowledge:
    serial: int | None = None


@dataclass(frozen=True)
class StopDone:
    number: int


@dataclass(frozen=True)
class Teach:
    style: str
    length_m: float


@dataclass(frozen=True)
class CancelLesson:
    style: str | None = None


@dataclass(frozen=True)
class LessonProgress:
    share: float  # of its cloth that has passed


@dataclass(frozen=True)
class LessonOver:
    failure: str = ""


@dataclass(frozen=True)
class Backlog:
    """The background process is alive, and has this many jobs of each kind waiting."""

    counts: dict[str, int]
    warnings: tuple[str, ...] = ()


RollCommand = StartRoll | EndRoll | QueueRoll | UnqueueRoll | SeamPassing | Teach | CancelLesson
BackgroundReport = LessonProgress | LessonOver | Backlog
Request = GetLive | GetView | GetMetrics | Acknowledge | StopDone | RollCommand | BackgroundReport

REQUESTS: Codec[Request] = Codec(*Request.__args__)
ANSWERS: Codec[Live | View | Text | Refusal] = Codec(Live, View, Text, Refusal)


class KeeperLink:
    """Safe to share between threads. A command is safe to repeat, and one that is refused raises InputError."""

    def __init__(self, endpoint: str, timeout_s: float = 5.0) -> None:
        self._endpoint = endpoint
        self._timeout_ms = round(timeout_s * 1000)

    @classmethod
    def of(cls, data: Path, timeout_s: float = 5.0) -> KeeperLink:
        """The link to the daemon that uses this data folder."""
        try:
            endpoint = os.fsdecode((data / LOCK_FILE).read_bytes().partition(b"\n")[0])
            Path(endpoint.removeprefix("ipc://")).stat()
        except OSError as error:
            raise KeeperUnreachable(f"{error.filename}: {error.strerror}") from error
        if not endpoint.startswith("ipc://"):
            raise KeeperUnreachable(f"{data / LOCK_FILE}: names no socket")
        return cls(endpoint, timeout_s)

    def live(self, after: int | None = None) -> Live:
        """The state, and those of the last thousand events whose serial is above `after`."""
        return self._ask(GetLive(after), Live)

    def view(self) -> NDArray[np.uint8]:
        return self._ask(GetView(), View).pixels

    def metrics(self) -> str:
        return self._ask(GetMetrics(), Text).text

    def start_roll(self, order: Order, running: str | None = None) -> None:
        """End the open roll at the newest line and start this one there.

        `running` is the number of the roll that the caller means to end by that, or empty if it means to end none.
        """
        self._ask(StartRoll(order, running), Text)

    def end_roll(self, roll_id: int | None = None) -> None:
        """End this roll at the newest line, or whichever is open."""
        self._ask(EndRoll(roll_id), Text)

    def queue_roll(self, order: Order, last: bool = False) -> None:
        """Have this roll start at the next seam, in place of the one that would have; or `last`, after all others."""
        self._ask(QueueRoll(order, last), Text)

    def unqueue_roll(self, number: str | None = None) -> None:
        """Take this roll out of the queue, or all of them."""
        self._ask(UnqueueRoll(number), Text)

    def seam(self, number: str | None = None) -> None:
        """A seam is passing the cameras now. `number` is that of the queued roll which the caller means to start."""
        self._ask(SeamPassing(number), Text)

    def acknowledge(self, serial: int | None = None) -> None:
        """Release the alarms up to this serial, or all."""
        self._ask(Acknowledge(serial), Text)

    def stop_done(self, number: int) -> None:
        """Go on to the rewinding table's next stop."""
        self._ask(StopDone(number), Text)

    def teach(self, style: str, length_m: float = 5.0) -> None:
        """Teach from the cloth that passes next. It ends with the event "taught" or "teaching failed"."""
        self._ask(Teach(style, length_m), Text)

    def cancel_lesson(self, style: str | None = None) -> None:
        self._ask(CancelLesson(style), Text)

    def tell(self, report: BackgroundReport) -> None:
        """Report the outcome of background work."""
        self._ask(report, Text)

    def _ask(self, request: Request, expected: type[Answer]) -> Answer:
        context: zmq.Context[Any] = zmq.Context.instance()
        with contextlib.closing(context.socket(zmq.DEALER)) as socket:
            socket.linger = 0
            socket.connect(self._endpoint)
            socket.send_multipart(REQUESTS.encode(request))
            if not socket.poll(self._timeout_ms):
                raise KeeperUnreachable(f"no answer from {self._endpoint}")
            answer = ANSWERS.decode(socket.recv_multipart())
        if isinstance(answer, Refusal):
            raise (Conflict if answer.conflict else InputError)(answer.reason)
        assert isinstance(answer, expected)
        return answer
