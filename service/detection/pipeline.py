"""The stages of inspection in one process, without sockets."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from weftscan.drivers.source import Source
from weftscan.service.acquisition.tiler import Tiler
from weftscan.service.detection.join import Joiner
from weftscan.service.detection.tile_inspector import TileInspector
from weftscan.service.environment import CORES
from weftscan.service.model import Findings, Look, Progress, Tile
from weftscan.service.styles.style import Style


def tiles_of(source: Source, look: Look | None) -> Iterator[Tile]:
    tiler = Tiler(source.calibration, look)
    for event in source.strips():
        yield from tiler.push(event)
    yield from tiler.finish()


def inspect(source: Source, style: Style, only: str | None = None) -> Iterator[tuple[Tile | None, Progress]]:
    """Each tile with what it adds to the roll, in cloth order. The roll's end has no tile."""
    style = style.at_scale(source.calibration.scale)
    detector, joiner = TileInspector(style, only), Joiner(style)
    waiting: deque[tuple[Tile, Future[Findings]]] = deque()

    def oldest() -> tuple[Tile, Progress]:
        tile, findings = waiting.popleft()
        return tile, joiner.add(tile.band, findings.result())

    with ThreadPoolExecutor(CORES) as pool:
        for tile in tiles_of(source, style.look):
            waiting.append((tile, pool.submit(detector.inspect, tile)))
            if len(waiting) > 2 * CORES:
                yield oldest()
        while waiting:
            yield oldest()
    yield None, joiner.finish()
