"""A lesson from the passing cloth, as the keeper follows it. Inspection goes on with the style in use."""

import contextlib
import math

import psutil

from weftscan.errors import Conflict, InputError
from weftscan.service.daemon.keeper.line import Line
from weftscan.service.daemon.keeper.open_roll import Plan
from weftscan.service.daemon.supervisor import Supervisor
from weftscan.service.ipc.control import CANCELLED, LESSON_M
from weftscan.service.versions import check_name

FAILED = ("Teaching failed", "lamp")
IDLE_S = 20.0  # a teacher that neither reports nor computes for so long has hung
FITTING_S = 900.0  # and so has one that computes for so long; it runs at low priority, and may have to compile


class Lesson:
    """At most one at a time. It waits for the last one's process to be gone."""

    def __init__(self, line: Line, supervisor: Supervisor) -> None:
        self._line, self._supervisor = line, supervisor
        self._length_m = 0.0
        self._running = False  # the supervisor's teacher is this lesson's
        self._heard_at = self._busy_at = math.inf
        self._cpu_s = 0.0
        if style := line.queue.unfinished_lesson:
            line.alarms.raise_alarm(FAILED, f"the service stopped while style {style} was being taught")

    def start(self, style: str, length_m: float) -> None:
        line = self._line
        if not LESSON_M[0] <= length_m <= LESSON_M[1]:
            raise InputError(f"teaching takes {LESSON_M[0]:g} to {LESSON_M[1]:g} m of cloth")
        check_name(style)
        if line.teaching and (line.teaching, self._length_m) != (style, length_m):
            raise Conflict(f"style {line.teaching} is being taught; wait for that, or cancel it")
        line.teaching, self._length_m = style, length_m

    def cancel(self, style: str | None) -> None:
        if self._line.teaching and style not in (None, self._line.teaching):
            raise Conflict(f"style {self._line.teaching} is being taught now")
        self._end(CANCELLED)

    def tend(self, now: float) -> None:
        if self._running:
            self._watch(now)
        elif self._line.teaching and not self._supervisor.teacher:
            self._supervisor.start_teacher(self._line.teaching, self._length_m)
            self._running, self._heard_at, self._busy_at = True, now, now

    def progress(self, share: float, now: float) -> None:
        if self._running:
            self._line.teaching_share, self._heard_at, self._busy_at = share, now, now

    def over(self, failure: str) -> None:
        """The teacher has said so, or has ended."""
        if self._running:
            self._end(failure)

    def _watch(self, now: float) -> None:
        teacher = self._supervisor.teacher
        if teacher and teacher.process:
            with contextlib.suppress(psutil.Error):
                if (cpu_s := sum(psutil.Process(teacher.process.pid).cpu_times()[:2])) != self._cpu_s:
                    self._cpu_s, self._busy_at = cpu_s, now
        if now - self._busy_at > IDLE_S or now - self._heard_at > FITTING_S:
            self._end("the lesson got stuck; teach the style again")

    def _end(self, failure: str) -> None:
        """Unless a roll is started, go on with the new style."""
        line = self._line
        name, line.teaching, line.teaching_share, self._running = line.teaching, "", 0.0, False
        if not name:
            return
        self._supervisor.end_teacher()
        try:
            if not failure and line.queue.latest.order is None:
                line.queue.cut(Plan(line.queue.load(name)))
        except InputError as error:
            failure = str(error)
        if failure and failure != CANCELLED:
            line.alarms.raise_alarm(FAILED, failure)
        line.events.announce("teaching failed" if failure else "taught", text=failure or name)
