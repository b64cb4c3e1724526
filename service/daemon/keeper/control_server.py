"""Where the keeper answers the console, the PLC and `weftscan status`."""

import time

import zmq

from weftscan.errors import InputError
from weftscan.service.daemon.keeper.line import Line
from weftscan.service.daemon.keeper.open_roll import Plan
from weftscan.service.daemon.supervisor import Supervisor
from weftscan.service.ipc import sockets
from weftscan.service.ipc.control import (
    ANSWERS,
    LESSON_M,
    REQUESTS,
    Acknowledge,
    Backlog,
    EndRoll,
    GetLive,
    GetMetrics,
    GetView,
    LessonOver,
    LessonProgress,
    Live,
    QueueRoll,
    Refusal,
    Request,
    RollCommand,
    SeamPassing,
    StartRoll,
    Teach,
    Text,
    View,
)
from weftscan.service.ipc.wire import Malformed
from weftscan.service.styles.style import Style
from weftscan.service.versions import check_name

MAX_REQUEST_BYTES = 1 << 16


class ControlServer:
    def __init__(self, endpoint: str, line: Line, supervisor: Supervisor) -> None:
        self._line = line
        self._supervisor = supervisor
        self._style_before: Style | None = None
        self.socket = sockets.open_socket(zmq.ROUTER, queue=8, max_frame_bytes=16 * MAX_REQUEST_BYTES)
        self.socket.bind(endpoint)

    def serve(self) -> None:
        for peer, *frames in sockets.arrivals(self.socket):
            if sum(map(len, frames)) > MAX_REQUEST_BYTES:
                self._line.metrics.dropped.add("oversized")
                continue
            try:
                answer = self._answer(REQUESTS.decode(frames)) or Text()
            except Malformed:
                self._line.metrics.dropped.add("malformed")
                continue
            except InputError as error:
                answer = Refusal(str(error))
            sockets.send(self.socket, [peer.bytes, *ANSWERS.encode(answer)])

    def end_lesson(self, failure: str = "") -> None:
        """Unless a roll has been started meanwhile, go on with the new style, or with the old if teaching failed."""
        line, queue = self._line, self._line.queue
        name, line.teaching, line.teaching_share = line.teaching, "", 0.0
        if not name:
            return
        style = self._style_before
        try:
            style = style if failure else queue.load(name)
            if queue.latest.order is None:
                queue.cut(Plan(style))
            elif style and not queue.queued:
                queue.prepare(style)
        except InputError as error:
            failure = failure or str(error)
        line.events.announce("teaching failed" if failure else "taught", text=failure or name)

    def _answer(self, request: Request) -> Live | View | Text | Refusal | None:
        line, now = self._line, time.monotonic()
        match request:
            case GetLive(after):
                return Live(line.state(now), () if after is None else line.events.since(after))
            case GetView():
                return View(line.events.view())
            case GetMetrics():
                state = line.state(now)
                used = line.speed.busy_workers(now) / max(state.workers, 1)
                return Text(line.metrics.text(state, self._supervisor.usage, used, not line.roll.failing))
            case Acknowledge():
                line.alarms.acknowledge()
                line.tick(now)
            case Backlog(counts):
                line.metrics.backlog = counts
                if self._supervisor.background:
                    self._supervisor.background.heard(now)
            case LessonProgress(share):
                line.teaching_share = share
            case LessonOver(failure):
                self.end_lesson(failure)
            case _:
                self._change_roll(request)
        return None

    def _change_roll(self, request: RollCommand) -> None:
        queue = self._line.queue
        if self._line.once:
            raise InputError("a replay is one roll; use `weftscan run` to start, end and teach")
        match request:
            case StartRoll(order):
                queue.start(order)
            case EndRoll():
                queue.end()
            case QueueRoll(order):
                queue.put(order)
            case SeamPassing():
                queue.seam()
            case Teach(style, length_m):
                self._start_lesson(style, length_m)

    def _start_lesson(self, style: str, length_m: float) -> None:
        line, queue = self._line, self._line.queue
        if self._supervisor.teacher:
            raise InputError("another style is being taught")
        if not LESSON_M[0] <= length_m <= LESSON_M[1]:
            raise InputError(f"teaching takes {LESSON_M[0]:g} to {LESSON_M[1]:g} m of cloth")
        check_name(style)
        self._style_before = queue.latest.style
        if queue.latest.order is None and queue.latest.style:
            queue.cut(Plan(None))  # new cloth must not be judged, or its edges found, by the old style
        line.teaching = style
        self._supervisor.start_teacher(style, length_m)
