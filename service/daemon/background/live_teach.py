"""Teaching from the passing cloth, in a process that ends with the lesson and gives its memory back."""

import time
from collections.abc import Iterator

import zmq

from weftscan.drivers.source import Calibration
from weftscan.errors import InputError
from weftscan.service.acquisition.piece import Piece
from weftscan.service.acquisition.stitch import Canvas
from weftscan.service.daemon.config import Settings
from weftscan.service.daemon.launch import inherited
from weftscan.service.ipc import sockets
from weftscan.service.ipc.control import KeeperLink, LessonOver, LessonProgress
from weftscan.service.ipc.messages import TILES
from weftscan.service.model import Box, Tile
from weftscan.service.sources import line_calibration, open_source
from weftscan.service.storage.styles import Styles
from weftscan.service.teaching.teach import learn

PATIENCE_S = 600.0  # for the cloth to move


def main(folder: str, name: str, length_m: str) -> None:
    config, endpoints = inherited(folder)
    keeper = KeeperLink(endpoints.control)
    failure = ""
    try:
        calibration = _calibration(config)
        tiles = _passing(endpoints.teaching, calibration, float(length_m), keeper)
        Styles(config.data).save_taught(learn(name, calibration.scale, tiles).checked().style)
    except (InputError, OSError) as error:
        failure = str(error)
    keeper.tell(LessonOver(failure))


def _calibration(config: Settings) -> Calibration:
    if config.replay:
        return open_source(config.replay.source).calibration
    assert config.line is not None
    return line_calibration(config.line)


def _passing(endpoint: str, calibration: Calibration, length_m: float, keeper: KeeperLink) -> Iterator[Tile]:
    """Acquisition offers each tile without waiting, so a busy machine only makes the lesson take more cloth."""
    piece = Piece(calibration, None, joins=True, background=None)
    lines, taken, last_cloth = 1000 * length_m / calibration.scale.mm_per_line, 0, time.monotonic()
    with sockets.open_socket(zmq.PULL, queue=4) as socket:
        socket.connect(endpoint)
        while taken < lines:
            tile = _seen_anew(TILES.decode(sockets.receive(socket)), piece) if socket.poll(1000) else None
            if tile and tile.band.edges:
                taken, last_cloth = taken + tile.band.lines, time.monotonic()
                yield tile
            elif time.monotonic() - last_cloth > PATIENCE_S:
                raise InputError(f"no cloth passed for {PATIENCE_S / 60:g} minutes")
            keeper.tell(LessonProgress(min(taken / lines, 1.0)))


def _seen_anew(tile: Tile, piece: Piece) -> Tile:
    """Acquisition judged it by the style in use, to which other cloth may look dark, blurred or like no cloth."""
    band = tile.band
    core = Box(0, band.first_line, band.width_px, band.lines)
    area = Box(0, band.first_line - tile.above, band.width_px, len(tile.pixels))
    return piece.tile(Canvas(tile.pixels, list(tile.missing), []), area, core, band.arrived, band.file)
