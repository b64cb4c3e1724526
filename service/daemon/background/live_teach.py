"""Teaching from the passing cloth, in a process that ends with the lesson and gives its memory back."""

import time
from collections.abc import Iterator

import zmq

from weftscan.drivers.source import Scale
from weftscan.errors import InputError
from weftscan.service.daemon.launch import inherited
from weftscan.service.ipc import sockets
from weftscan.service.ipc.control import KeeperLink, LessonOver, LessonProgress
from weftscan.service.ipc.messages import TILES
from weftscan.service.model import Tile
from weftscan.service.storage.styles import Styles
from weftscan.service.teaching.teach import learn

PATIENCE_S = 600.0  # for the cloth to move


def main(folder: str, name: str, length_m: str) -> None:
    config, endpoints = inherited(folder)
    keeper = KeeperLink(endpoints.control)
    failure = ""
    try:
        state = keeper.live().state
        if not state.mm_per_line:
            raise InputError("the cameras are not running yet")
        scale = Scale(state.mm_per_px, state.mm_per_line)
        tiles = _passing(endpoints.teaching, 1000 * float(length_m) / scale.mm_per_line, keeper)
        Styles(config.data).save_taught(learn(name, scale, tiles).checked().style)
    except (InputError, OSError) as error:
        failure = str(error)
    keeper.tell(LessonOver(failure))


def _passing(endpoint: str, lines: float, keeper: KeeperLink) -> Iterator[Tile]:
    """Acquisition offers each tile without waiting, so a busy machine only makes the lesson take more cloth."""
    with sockets.open_socket(zmq.PULL, queue=4) as socket:
        socket.connect(endpoint)
        taken, last_cloth = 0, time.monotonic()
        while taken < lines:
            if socket.poll(1000) and (tile := TILES.decode(sockets.receive(socket))).band.edges:
                taken, last_cloth = taken + tile.band.lines, time.monotonic()
                keeper.tell(LessonProgress(min(taken / lines, 1.0)))
                yield tile
            elif time.monotonic() - last_cloth > PATIENCE_S:
                raise InputError(f"no cloth passed for {PATIENCE_S / 60:g} minutes")
