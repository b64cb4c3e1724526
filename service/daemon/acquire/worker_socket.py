"""Acquisition's socket for the workers. Whatever is not a proper message is dropped and counted."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import zmq
from zmq.utils.monitor import parse_monitor_message

from weftscan.errors import InputError
from weftscan.service.daemon.acquire.dispatch import Dispatcher
from weftscan.service.ipc import sockets
from weftscan.service.ipc.keys import secure_service
from weftscan.service.ipc.messages import FROM_WORKER, TO_WORKER, Hello, Job
from weftscan.service.ipc.shared_pixels import Places
from weftscan.service.ipc.wire import Malformed

MAX_ANSWER_BYTES = 16 << 20  # far more than a tile's fragments and their pictures
REFUSED_HANDSHAKES = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)


class WorkerSocket:
    def __init__(
        self, dispatcher: Dispatcher, places: Places, local: str, remote: str | None, keys: Path | None
    ) -> None:
        self._dispatcher = dispatcher
        self._places = places
        self.dropped: Counter[str] = Counter()
        self.socket = sockets.open_socket(zmq.ROUTER, queue=8)
        self.socket.router_mandatory = True
        self._monitor = self.socket.get_monitor_socket(REFUSED_HANDSHAKES | zmq.EVENT_DISCONNECTED)
        self.socket.bind(local)
        if remote:
            if keys:
                secure_service(self.socket, keys)
            try:
                self.socket.bind(remote)
            except zmq.ZMQError as error:
                raise InputError(f"{remote}: cannot listen for workers: {zmq.strerror(error.errno or 0)}") from error

    @property
    def watched(self) -> tuple[sockets.Socket, ...]:
        return self.socket, self._monitor

    def read(self, now: float) -> None:
        for peer, *frames in sockets.arrivals(self.socket):
            if reason := self._take(peer.bytes, frames, now):
                self.dropped[reason] += 1

    def read_monitor(self) -> None:
        for frames in sockets.arrivals(self._monitor):
            event = parse_monitor_message([frame.bytes for frame in frames])["event"]
            # ZeroMQ answers a frame over its size limit by hanging up, which looks like any other departure.
            self.dropped["unkeyed" if event & REFUSED_HANDSHAKES else "disconnected"] += 1

    def write(self, now: float) -> None:
        for peer, message in self._dispatcher.offers(now):
            if isinstance(message, Job) and self._dispatcher.shares_memory(peer):
                message = self._by_reference(message)
            if not sockets.send(self.socket, [peer, *TO_WORKER.encode(message)]):
                self._dispatcher.forget(peer, guilty=False)

    def _by_reference(self, job: Job) -> Job:
        place = self._places.place_of(job.tile.pixels)
        return Job(job.serial, job.style, replace(job.tile, pixels=job.tile.pixels[:0]), place) if place else job

    def _take(self, peer: bytes, frames: list[zmq.Frame], now: float) -> str | None:
        """Act on a message, or say why not."""
        if sum(map(len, frames)) > MAX_ANSWER_BYTES:
            return "oversized"
        try:
            message = FROM_WORKER.decode(frames)
        except Malformed:
            return "malformed"
        if not isinstance(message, Hello):
            return None if self._dispatcher.accept(peer, message, now) else "unexpected"
        if refusal := self._dispatcher.greet(peer, message, now):
            sockets.send(self.socket, [peer, *TO_WORKER.encode(refusal)])
            return "refused"
        return None
