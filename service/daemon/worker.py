"""A worker: tiles in, findings out. It keeps nothing between tiles but the styles that it was sent."""

import logging
import os
import time
from dataclasses import replace
from pathlib import Path

import zmq

from weftscan import VERSION
from weftscan.errors import InputError
from weftscan.service.daemon.processes import worker_name
from weftscan.service.detection.tile_inspector import TileInspector
from weftscan.service.ipc import sockets
from weftscan.service.ipc.keys import secure_worker
from weftscan.service.ipc.messages import FROM_WORKER, TO_WORKER, Done, FromWorker, Hello, Job, Load, Refused
from weftscan.service.ipc.shared_pixels import inherited_memory, pixels_at
from weftscan.service.ipc.wire import Malformed
from weftscan.service.model import Findings, GapCause
from weftscan.service.styles.files import style_from_bytes
from weftscan.service.teaching.warm_up import warm_up_detectors

IDLE_MS = 1000
HEARTBEAT_MS = 5000  # ZeroMQ's own, to notice a service whose machine vanished without hanging up

log = logging.getLogger(__name__)


def work(endpoint: str, keys: Path | None = None) -> None:
    """Serve for ever, through any restart of the service."""
    socket = _connect(endpoint, keys)
    warm_up_detectors()  # before its first word, which tells the service that it is ready
    name = worker_name(os.getpid())
    memory = inherited_memory()
    detectors: dict[str, TileInspector] = {}
    answer: FromWorker | None = None
    while True:
        sockets.send(socket, FROM_WORKER.encode(answer or Hello(VERSION, name, tuple(detectors), memory is not None)))
        answer = None
        try:
            message = TO_WORKER.decode(sockets.receive(socket))
        except zmq.Again:
            continue
        except Malformed as error:
            log.warning("Dropped a malformed message: %s", error)
            continue
        match message:
            case Job() if message.style in detectors:
                if memory is not None and message.place:
                    message = replace(message, tile=replace(message.tile, pixels=pixels_at(memory, message.place)))
                answer = _inspect(detectors[message.style], message)
            case Load(styles):
                detectors = {digest: detectors.get(digest) or _load(style) for digest, style in styles.items()}
            case Refused(reason):
                raise InputError(f"{endpoint}: refused this worker of version {VERSION}: {reason}")
        del message  # the tile's memory can take the next tile


def _connect(endpoint: str, keys: Path | None) -> sockets.Socket:
    socket = sockets.open_socket(zmq.DEALER, queue=8)
    socket.rcvtimeo = IDLE_MS
    socket.reconnect_ivl = 50
    socket.heartbeat_ivl = HEARTBEAT_MS
    socket.heartbeat_timeout = 6 * HEARTBEAT_MS
    try:
        if keys:
            secure_worker(socket, keys)
        if not sockets.is_local(endpoint) and not keys:
            raise ValueError("another machine needs --keys; make them with `weftscan keys`")
        socket.connect(endpoint)
    except (ValueError, zmq.ZMQError) as error:
        raise InputError(f"{endpoint}: {error}") from error
    return socket


def _load(style: bytes) -> TileInspector:
    detector = TileInspector(style_from_bytes(style))
    detector.warm_up()
    return detector


def _inspect(detector: TileInspector, job: Job) -> Done:
    started = time.perf_counter()
    try:
        findings = detector.inspect(job.tile)
    except Exception:
        # Dying would blind the line for a restart, and the tile would do the same to the next worker.
        log.exception("The tile at line %d could not be inspected", job.tile.band.first_line)
        findings = Findings.unseen(job.tile.band, GapCause.INSPECTION_FAILED)
    return Done(job.serial, findings, time.perf_counter() - started)
