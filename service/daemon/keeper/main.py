"""The keeper: the daemon's main process. It joins, stores, raises alarms and supervises, and does nothing slow."""

import logging
import signal
import time
from collections.abc import Callable

import zmq

from weftscan.errors import InputError
from weftscan.service.daemon.config import Settings
from weftscan.service.daemon.keeper.control_server import ControlServer
from weftscan.service.daemon.keeper.lesson import Lesson
from weftscan.service.daemon.keeper.line import Line
from weftscan.service.daemon.processes import ACQUISITION, BACKGROUND, TEACHER, WORKER, Role, worker_name
from weftscan.service.daemon.supervisor import Supervisor
from weftscan.service.daemon.systemd import Notifier
from weftscan.service.ipc import sockets
from weftscan.service.ipc.control import KeeperLink, LiveState
from weftscan.service.ipc.messages import (
    FROM_KEEPER,
    TO_KEEPER,
    Died,
    Failed,
    Finished,
    FromKeeper,
    Go,
    Health,
    Opened,
    Result,
    RollStart,
    Standing,
    Stop,
    ToKeeper,
)
from weftscan.service.ipc.sockets import Endpoints
from weftscan.service.reports.schema import RunStats
from weftscan.service.storage.store import Store

TICK_S = 0.1
SLOW_START_S = 8.0
STOPPING_S = 15.0  # longer than acquisition takes to drain
FRESH_S = 2.0

log = logging.getLogger(__name__)


class Keeper:
    """`once`: it plays one roll and ends it. Otherwise it runs until it is told to stop."""

    def __init__(
        self, config: Settings, endpoints: Endpoints, supervisor: Supervisor, store: Store, once: bool
    ) -> None:
        self._supervisor = supervisor
        self._results = sockets.open_socket(zmq.DEALER, queue=64)
        self._results.rcvhwm = sockets.RESULTS_QUEUED
        self._results.bind(endpoints.results)
        self._line = line = Line(config, store, KeeperLink(endpoints.control), once, self._tell)
        self._lesson = Lesson(line, supervisor)
        self._control = ControlServer(endpoints.control, line, self._lesson, supervisor)
        self._notifier = Notifier()
        self._workers_wanted = config.workers.count if line.once else min(config.workers.count, 1)
        self._opened = self._going = self._was_ready = self._done = self._asked_to_stop = False
        self._failure = ""
        self._stop_by: float | None = None
        self._slow_start_at: float | None = time.monotonic() + SLOW_START_S
        self._heard_at = 0.0
        self._status = ""
        self._cpu_at_start = 0.0
        self._finished = Finished(0, time.monotonic())

    def run(self, on_tick: Callable[[LiveState, float | None], None] | None) -> tuple[int | None, RunStats]:
        """`on_tick` gets the state and the source's length in metres, if known. Returns the last roll's id."""
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._ask_to_stop)
        poller = zmq.Poller()
        poller.register(self._results, zmq.POLLIN)
        poller.register(self._control.socket, zmq.POLLIN)
        tick_at = 0.0
        while not self._done:
            if (now := time.monotonic()) >= tick_at:
                tick_at = now + TICK_S
                state, opened = self._tick(now), self._line.opened
                if on_tick:
                    on_tick(state, opened.lines and opened.lines * opened.scale.mm_per_line / 1000)
            for socket, _ in poller.poll(1 + int(1000 * (tick_at - now))):
                if socket is self._results:
                    self._read_results()
                else:
                    self._control.serve()
        self._line.close()
        seconds = time.monotonic() - self._finished.first_arrived
        cpu_seconds = self._supervisor.cpu_seconds() - self._cpu_at_start
        self._supervisor.measure_usage()
        return self._line.roll.plan.roll_id, RunStats(
            pixels=self._finished.pixels,
            seconds=round(seconds, 3),
            cpu_seconds=round(cpu_seconds, 2),
            latency_p99_ms=round(1000 * self._line.speed.latency_s(0.99), 1),
            peak_rss_mb=round(self._supervisor.peak_memory_bytes / 1e6),
        )

    def _ask_to_stop(self, *_: object) -> None:
        self._asked_to_stop = True

    def _tell(self, order: FromKeeper) -> None:
        if self._opened and not sockets.send(self._results, FROM_KEEPER.encode(order)):
            self._supervisor.acquisition.kill()  # it has read nothing for long, and has now missed an order

    def _read_results(self) -> None:
        for frames in sockets.arrivals(self._results):
            message = TO_KEEPER.decode(frames)
            if self._opened or isinstance(message, Opened | Failed):  # the rest are a dead process's last words
                self._take(message)

    def _take(self, message: ToKeeper) -> None:
        match message:
            case Result():
                self._line.add(message)
            case Health():
                self._take_health(message, time.monotonic())
            case RollStart(recording, line):
                self._line.start_next_roll(recording, line)
            case Standing(standstill):
                self._line.note_standstill(standstill)
            case Opened():
                self._opened = True
                self._line.open(message)
            case Finished():
                self._finished = message if message.pixels else self._finished
                if message.stopped and self._going and self._line.once:
                    self._line.interrupt(stopped=True)
                self._done = True
            case Failed(reason):
                if self._line.once or not self._was_ready:
                    if self._going:
                        self._line.interrupt()
                    self._line.close()
                    raise InputError(reason)
                log.error("%s", reason)
                self._failure = reason
                self._supervisor.acquisition.kill()

    def _take_health(self, health: Health, now: float) -> None:
        self._heard_at = now
        self._supervisor.acquisition.heard(now)
        self._supervisor.workers_heard(health.workers, health.lost, now)
        self._line.take_health(health)
        if self._going or not self._line.settled or len(health.workers) < self._workers_wanted:
            return
        self._going = True
        self._line.go()
        self._failure = ""
        self._slow_start_at = None
        self._tell(Go())
        if not self._was_ready:
            self._was_ready = True
            self._cpu_at_start = self._supervisor.cpu_seconds()
            self._notifier.notify("READY=1")
            log.info("Ready")

    def _tick(self, now: float) -> LiveState:
        for child, pid, code in self._supervisor.tend(now):
            self._handle_exit(child.role, pid, code)
        self._lesson.tend(now)
        if self._slow_start_at and now > self._slow_start_at:
            self._slow_start_at = None
            log.warning("Still starting. The first start compiles the kernels, which can take a minute")
        if self._asked_to_stop and self._stop_by is None:
            self._notifier.notify("STOPPING=1")
            self._stop_by = now + STOPPING_S if self._going else now
            self._tell(Stop())
        if self._stop_by is not None and now >= self._stop_by:
            if self._going:
                self._line.interrupt(stopped=True)
            self._done = True
        fresh = self._going and now - self._heard_at < FRESH_S
        self._line.outage = "" if fresh else self._failure or "acquisition is not running"
        state = self._line.tick(now)
        if fresh and (state.workers or not self._workers_wanted):
            self._notifier.alive(now)
        if (status := ": ".join(filter(None, (state.status, state.reason)))) != self._status:
            self._status = status
            self._notifier.notify(f"STATUS={status}")
        return state

    def _handle_exit(self, role: Role, pid: int, code: int) -> None:
        if role is TEACHER:
            self._lesson.over(f"the teaching process ended with code {code}")
            return
        log.error("The %s process ended with code %d", role.name, code)
        self._line.metrics.restarts.add(role.name)
        if role is WORKER:
            self._tell(Died(worker_name(pid)))
        elif role is ACQUISITION:
            self._read_results()
            self._opened = self._going = False
            self._line.interrupt(self._asked_to_stop)
            self._done = self._done or self._line.once or self._asked_to_stop
        if not self._was_ready and code > 0 and role is not BACKGROUND:
            raise InputError(f"the {role.name} process could not start; its own message is above")
