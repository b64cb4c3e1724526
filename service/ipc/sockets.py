"""The daemon's ZeroMQ sockets: their addresses and their limits."""

import ipaddress
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import zmq

from weftscan.service.ipc.wire import MAX_FRAME_BYTES

Socket = zmq.Socket[Any]

KERNEL_BUFFER_BYTES = 4 << 20  # asked for, and capped by the kernel: the larger, the fewer wake-ups a tile
RESULTS_QUEUED = 4  # at each end; the rest wait in acquisition, where their pictures are counted
BATCH = 16  # messages read from one socket before the others get their turn

# pyzmq's flags are enums, whose arithmetic costs more than a small message does.
_EVENTS, _POLLIN, _POLLOUT = int(zmq.EVENTS), int(zmq.POLLIN), int(zmq.POLLOUT)
_NOW, _MORE = int(zmq.DONTWAIT), int(zmq.DONTWAIT | zmq.SNDMORE)


@dataclass(frozen=True)
class Endpoints:
    """The local sockets, in a folder that only the daemon's user may enter."""

    folder: str

    @property
    def control(self) -> str:
        return f"ipc://{self.folder}/control"

    @property
    def results(self) -> str:
        return f"ipc://{self.folder}/results"

    @property
    def workers(self) -> str:
        return f"ipc://{self.folder}/workers"

    @property
    def teaching(self) -> str:
        return f"ipc://{self.folder}/teaching"


def open_socket(kind: int, queue: int, max_frame_bytes: int = MAX_FRAME_BYTES) -> Socket:
    """A socket that queues at most `queue` messages each way for each peer, and drops them when closed."""
    context: zmq.Context[Socket] = zmq.Context.instance()
    socket = context.socket(kind)
    socket.linger = 0
    socket.hwm = queue
    socket.maxmsgsize = max_frame_bytes
    socket.sndbuf = socket.rcvbuf = KERNEL_BUFFER_BYTES
    return socket


def send(socket: Socket, frames: list[Any]) -> bool:
    """Queue a message without waiting, and without copying its large frames. False if the peer is full or gone."""
    try:
        for frame in frames[:-1]:
            socket.send(frame, _MORE, copy=isinstance(frame, bytes))
        socket.send(frames[-1], _NOW, copy=isinstance(frames[-1], bytes))
    except zmq.ZMQError as error:
        if error.errno not in (zmq.EAGAIN, zmq.EHOSTUNREACH):
            raise
        return False
    return True


def receive(socket: Socket) -> list[zmq.Frame]:
    """Wait for a message. Its frames are not copied."""
    frames = [socket.recv(copy=False)]
    while frames[-1].more:
        frames.append(socket.recv(copy=False))
    return frames


def arrivals(socket: Socket) -> Iterator[list[zmq.Frame]]:
    """The messages that are already there, up to a batch."""
    for _ in range(BATCH):
        if not int(socket.get(_EVENTS)) & _POLLIN:
            return
        yield receive(socket)


def has_room(socket: Socket) -> bool:
    return bool(int(socket.get(_EVENTS)) & _POLLOUT)


def is_local(endpoint: str) -> bool:
    """Whether only this machine can be at the other end. ValueError if it is no address."""
    parts = urlsplit(endpoint)
    if parts.scheme == "ipc":
        return True
    if parts.scheme != "tcp" or not parts.hostname or not parts.port:
        raise ValueError("expected tcp://HOST:PORT")
    try:
        return ipaddress.ip_address(parts.hostname).is_loopback
    except ValueError:
        return parts.hostname == "localhost"
