"""Teaching from the passing cloth, in a process that ends with the lesson and gives its memory back."""

import time
from collections.abc import Iterator
from pathlib import Path

import zmq

from drivers.camera import Scale
from drivers.errors import InputError
from service.control import KeeperLink, Request
from service.daemon import sockets
from service.daemon.messages import TILES
from service.daemon.sockets import Endpoints
from service.inspection.style import Styles
from service.inspection.teach import teach_tiles
from service.model import Tile

PATIENCE_S = 600.0  # for the cloth to move


def learn(endpoints: Endpoints, data: Path, name: str, length_m: float) -> None:
    keeper = KeeperLink(endpoints.control)
    failure = ""
    try:
        state = keeper.live().state
        if not state.mm_per_line:
            raise InputError("the cameras are not running yet")
        scale = Scale(state.mm_per_px, state.mm_per_line)
        tiles = _passing(endpoints.teaching, 1000 * length_m / scale.mm_per_line, keeper)
        Styles(data).save(teach_tiles(name, scale, tiles))
    except (InputError, OSError) as error:
        failure = str(error)
    keeper.tell(Request("lesson over", text=failure))


def _passing(endpoint: str, lines: float, keeper: KeeperLink) -> Iterator[Tile]:
    """Acquisition offers each tile without waiting, so a busy machine only makes the lesson take more cloth."""
    with sockets.open_socket(zmq.PULL, queue=4) as socket:
        socket.connect(endpoint)
        taken, last_cloth = 0, time.monotonic()
        while taken < lines:
            if socket.poll(1000) and (tile := TILES.decode(sockets.receive(socket))).band.edges:
                taken, last_cloth = taken + tile.band.lines, time.monotonic()
                keeper.tell(Request("lesson", length_m=min(taken / lines, 1.0)))
                yield tile
            elif time.monotonic() - last_cloth > PATIENCE_S:
                raise InputError(f"no cloth passed for {PATIENCE_S / 60:g} minutes")
