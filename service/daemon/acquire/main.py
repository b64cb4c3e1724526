"""The acquisition process: tiles out to the workers, results on to the keeper in cloth order. It never blocks."""

import math
import os
import time

import zmq

from weftscan.drivers.line import CameraSource, LiveSource, SourceHealth
from weftscan.drivers.source import Source
from weftscan.errors import InputError
from weftscan.service.acquisition.recorder import Recorder
from weftscan.service.acquisition.tiler import CORE_LINES, HALO_LINES
from weftscan.service.daemon.acquire.dispatch import MAX_RESULTS, Dispatcher
from weftscan.service.daemon.acquire.reader import NextRoll, Reader
from weftscan.service.daemon.acquire.standstill import Standstills
from weftscan.service.daemon.acquire.worker_socket import WorkerSocket
from weftscan.service.daemon.config import Settings
from weftscan.service.daemon.launch import inherited
from weftscan.service.ipc import sockets
from weftscan.service.ipc.messages import (
    FROM_KEEPER,
    TILES,
    TO_KEEPER,
    Cut,
    Died,
    Failed,
    Finished,
    FromKeeper,
    Go,
    Health,
    Opened,
    Prepare,
    RollStart,
    Standing,
    Stop,
)
from weftscan.service.ipc.shared_pixels import Places, inherited_memory
from weftscan.service.ipc.sockets import Endpoints
from weftscan.service.model import GapCause
from weftscan.service.sources import open_line, open_replay
from weftscan.service.styles.files import style_from_bytes

REPORT_S = 0.25
BUSY_WAIT_MS = 25  # how soon a missed deadline is noticed when nothing else happens
DRAIN_S = 5.0
MAX_BACKLOG = 64 * MAX_RESULTS  # minutes of a keeper that reads nothing


def main(folder: str) -> None:
    """Run until the keeper ends the process."""
    config, endpoints = inherited(folder)
    keeper = sockets.open_socket(zmq.DEALER, queue=64)
    keeper.sndhwm = sockets.RESULTS_QUEUED
    keeper.connect(endpoints.results)
    try:
        _Acquisition(config, endpoints, keeper, _open_source(config)).run()
    except InputError as error:
        keeper.send_multipart(TO_KEEPER.encode(Failed(str(error))))
        time.sleep(DRAIN_S)


def _open_source(config: Settings) -> Source:
    if replay := config.replay:
        return open_replay(replay.source, replay.speed_m_per_min, replay.loops, replay.through, replay.faults)
    assert config.line is not None
    return open_line(config.line, config.data)


class _Acquisition:
    def __init__(self, config: Settings, endpoints: Endpoints, keeper: sockets.Socket, source: Source) -> None:
        workers = config.workers
        self._keeper = keeper
        self._cameras = source if isinstance(source, LiveSource) else None
        # At `--speed max` the source waits for the workers, as no camera would.
        self._patient = config.replay is not None and config.replay.speed_m_per_min is None
        budget_bytes = math.inf if self._patient else workers.buffer_mb << 20
        self._dispatcher = Dispatcher(budget_bytes, workers.deadline_ms / 1000)
        calibration, memory = source.calibration, inherited_memory()
        assert memory is not None
        places = Places(memory, calibration.width_px * (CORE_LINES + 2 * HALO_LINES))
        self._worker_socket = WorkerSocket(self._dispatcher, places, endpoints.workers, workers.listen, workers.keys)
        self._teacher = sockets.open_socket(zmq.PUSH, queue=4)
        self._teacher.bind(endpoints.teaching)
        recorder = Recorder(config.recording, calibration) if config.recording.folder else None
        standstills = (
            Standstills(source, config.data) if isinstance(source, CameraSource) and not config.replay else None
        )
        self._reader = Reader(source, places, recorder, standstills)
        opened = Opened(calibration.scale, calibration.width_px, source.lines, self._reader.standstill)
        keeper.send_multipart(TO_KEEPER.encode(opened))
        self._reading = False
        self._report_at = 0.0
        self._abandon_at: float | None = None

    def run(self) -> None:
        poller = zmq.Poller()
        workers, monitor = self._worker_socket.watched
        for watched in (workers, monitor, self._keeper, self._reader.bell):
            poller.register(watched, zmq.POLLIN)
        while True:
            busy = self._dispatcher.tiles or self._dispatcher.results or not self._reading
            ready = dict(poller.poll(BUSY_WAIT_MS if busy else round(1000 * REPORT_S)))
            now = time.monotonic()
            if workers in ready:
                self._worker_socket.read(now)
            if monitor in ready:
                self._worker_socket.read_monitor()
            if self._keeper in ready:
                for frames in sockets.arrivals(self._keeper):
                    self._obey(FROM_KEEPER.decode(frames), now)
            if self._reader.bell in ready:
                os.eventfd_read(self._reader.bell)
                self._take_tiles(now)
            if now >= self._report_at or not self._reading:
                self._report(now)
            self._pass_results()
            self._worker_socket.write(now)
            self._reader.allow(not self._patient or self._dispatcher.hungry)

    def _obey(self, order: FromKeeper, now: float) -> None:
        match order:
            case Go():
                self._reading = True
                self._reader.start()
            case Cut(style, line):
                self._reader.cut(style, style_from_bytes(style).look if style else None, line)
            case Prepare(style):
                self._dispatcher.prepare(style)
            case Died(worker):
                self._dispatcher.died(worker)
            case Stop():
                self._abandon_at = now + DRAIN_S
                self._reader.stop()

    def _take_tiles(self, now: float) -> None:
        while self._reader.output:
            match self._reader.output.popleft():
                case (tile, seconds):
                    self._dispatcher.add(tile, seconds, now)
                    if sockets.has_room(self._teacher):
                        sockets.send(self._teacher, TILES.encode(tile))
                case NextRoll(style, recording, line):
                    self._dispatcher.mark(RollStart(recording, line))
                    self._dispatcher.use(style)
                case Standing() | Finished() as marker:
                    self._dispatcher.mark(marker)
                case Exception() as error:
                    raise error

    def _pass_results(self) -> None:
        while (result := self._dispatcher.next_result()) and sockets.send(self._keeper, TO_KEEPER.encode(result)):
            self._dispatcher.collect()

    def _report(self, now: float) -> None:
        dispatcher, dropped = self._dispatcher, self._worker_socket.dropped
        dispatcher.forget_silent(now)
        if self._abandon_at and now > self._abandon_at:
            self._reader.finish()
            dispatcher.abandon(GapCause.SHUTDOWN)
        if dispatcher.results > MAX_BACKLOG:
            raise RuntimeError("the keeper has stopped reading")
        if self._reader.stuck(now):
            return  # the keeper takes silence for what it is
        self._reader.watch_standstill(now)
        cameras = self._cameras.health() if self._cameras else SourceHealth()
        readings = [{"connected": 1.0, **sight} for sight in self._reader.readings()]
        for reading, link in zip(readings, cameras.cameras, strict=False):
            reading.update(link)
        health = Health(
            dispatcher.able_workers(now),
            tuple(dispatcher.lost),
            dispatcher.tiles,
            dispatcher.held_bytes,
            dispatcher.results,
            dispatcher.oldest_s(now),
            dispatcher.resent,
            tuple(dropped.items()),
            tuple(readings),
            (*cameras.warnings, *self._reader.warnings()),
            self._reader.recorded(),
            cameras.fault,
        )
        if sockets.send(self._keeper, TO_KEEPER.encode(health)):
            self._report_at = now + REPORT_S
            dispatcher.lost.clear()
            dispatcher.resent = 0
            dropped.clear()
