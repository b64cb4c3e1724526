"""Where the keeper answers the console, the PLC and `weftscan status`."""

import time

import zmq

from drivers.errors import InputError
from service.control import ANSWERS, LESSON_M, REQUESTS, Live, Refusal, Request, Text, View
from service.daemon import sockets
from service.daemon.crew import Crew
from service.daemon.line import Line
from service.daemon.open_roll import Plan
from service.inspection.style import Style, check_name
from service.wire import Malformed

MAX_REQUEST_BYTES = 1 << 16


class Desk:
    def __init__(self, endpoint: str, line: Line, crew: Crew) -> None:
        self._line = line
        self._crew = crew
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
        line, schedule = self._line, self._line.schedule
        name, line.teaching, line.teaching_share = line.teaching, "", 0.0
        if not name:
            return
        style = self._style_before
        try:
            style = style if failure else schedule.load(name)
            if schedule.latest.order is None:
                schedule.cut(Plan(style))
            elif style and not schedule.queued:
                schedule.prepare(style)
        except InputError as error:
            failure = failure or str(error)
        line.news.announce("teaching failed" if failure else "taught", text=failure or name)

    def _answer(self, request: Request) -> Live | View | Text | Refusal | None:
        line, now = self._line, time.monotonic()
        match request.verb:
            case "live":
                return Live(line.state(now), line.news.since(request.number) if request.number >= 0 else ())
            case "view":
                return View(line.news.view())
            case "metrics":
                state = line.state(now)
                used = line.pace.busy_workers(now) / max(state.workers, 1)
                return Text(line.metrics.text(state, self._crew.usage, used, not line.roll.failing))
            case "acknowledge":
                line.alarms.acknowledge()
                line.tick(now)
            case "office":
                line.metrics.backlog = request.counts
                if self._crew.office:
                    self._crew.office.heard(now)
            case "lesson":
                line.teaching_share = request.length_m
            case "lesson over":
                self.end_lesson(request.text)
            case _:
                self._change_roll(request)
        return None

    def _change_roll(self, request: Request) -> None:
        schedule = self._line.schedule
        if self._line.once:
            raise InputError("a replay is one roll; use `weftscan run` to start, end and teach")
        match request.verb:
            case "start" if request.order:
                schedule.start(request.order)
            case "end":
                schedule.end()
            case "queue":
                schedule.queue(request.order)
            case "seam":
                schedule.seam()
            case "teach":
                self._start_lesson(request.text, request.length_m)
            case _:
                raise Malformed(request.verb)

    def _start_lesson(self, style: str, length_m: float) -> None:
        line, schedule = self._line, self._line.schedule
        if self._crew.teacher:
            raise InputError("another style is being taught")
        if not LESSON_M[0] <= length_m <= LESSON_M[1]:
            raise InputError(f"teaching takes {LESSON_M[0]:g} to {LESSON_M[1]:g} m of cloth")
        check_name(style)
        self._style_before = schedule.latest.style
        if schedule.latest.order is None and schedule.latest.style:
            schedule.cut(Plan(None))  # new cloth must not be judged, or its edges found, by the old style
        line.teaching = style
        self._crew.start_teacher(style, length_m)
