"""Where the keeper answers the console, the PLC and `weftscan status`."""

import time

import zmq

from weftscan.errors import Conflict, InputError
from weftscan.service.daemon.keeper.lesson import Lesson
from weftscan.service.daemon.keeper.line import Line
from weftscan.service.daemon.supervisor import Supervisor
from weftscan.service.ipc import sockets
from weftscan.service.ipc.control import (
    ANSWERS,
    REQUESTS,
    Acknowledge,
    Backlog,
    CancelLesson,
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
    StopDone,
    Teach,
    Text,
    UnqueueRoll,
    View,
)
from weftscan.service.ipc.wire import Malformed

MAX_REQUEST_BYTES = 1 << 16


class ControlServer:
    def __init__(self, endpoint: str, line: Line, lesson: Lesson, supervisor: Supervisor) -> None:
        self._line = line
        self._supervisor = supervisor
        self._lesson = lesson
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
                answer = Refusal(str(error), isinstance(error, Conflict))
            sockets.send(self.socket, [peer.bytes, *ANSWERS.encode(answer)])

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
            case Acknowledge(serial):
                line.alarms.acknowledge(serial)
                line.tick(now)
            case StopDone(number):
                line.rewinder.finish(number)
                line.tick(now)
            case Backlog(counts, warnings):
                line.metrics.backlog = counts
                line.take_background_warnings(warnings)
                if self._supervisor.background:
                    self._supervisor.background.heard(now)
            case LessonProgress(share):
                self._lesson.progress(share, now)
            case LessonOver(failure):
                self._lesson.over(failure)
                line.remember(at_once=True)
            case _:
                self._change_roll(request)
        return None

    def _change_roll(self, request: RollCommand) -> None:
        line, queue = self._line, self._line.queue
        if line.once:
            raise InputError("a replay is one roll; use `weftscan run` to start, end and teach")
        line.follow_roll()
        match request:
            case StartRoll(order, running):
                queue.start(order, running)
            case EndRoll(roll_id):
                queue.end(roll_id)
            case QueueRoll(order, last):
                queue.put(order, last)
            case UnqueueRoll(number):
                queue.waiting.remove(number)
            case SeamPassing(number):
                queue.seam(number)
            case Teach(style, length_m):
                self._lesson.start(style, length_m)
            case CancelLesson(style):
                self._lesson.cancel(style)
        line.remember(at_once=True)
        line.tick(time.monotonic())  # whoever has ended a roll must not go on to read the verdict on the one before
