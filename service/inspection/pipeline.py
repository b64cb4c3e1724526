"""The stages of inspection in one process, without sockets."""

import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from drivers.camera import Source
from service.acquisition.tiler import Tiler
from service.inspection.detector import Detector
from service.inspection.join import Joiner
from service.inspection.style import Style
from service.model import Findings, Look, Progress, Tile


def tiles_of(source: Source, look: Look | None) -> Iterator[Tile]:
    tiler = Tiler(source.calibration, look)
    for event in source.strips():
        yield from tiler.push(event)
    yield from tiler.finish()


def examine(source: Source, style: Style, only: str | None = None) -> Iterator[tuple[Tile, Findings]]:
    """Each tile with its findings, in cloth order, using every core."""
    style.check_scale(source.calibration.scale)
    detector = Detector(style, only)
    threads = len(os.sched_getaffinity(0))
    waiting: deque[tuple[Tile, Future[Findings]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for tile in tiles_of(source, style.look):
            waiting.append((tile, pool.submit(detector.inspect, tile)))
            if len(waiting) > 2 * threads:
                oldest, findings = waiting.popleft()
                yield oldest, findings.result()
        for tile, findings in waiting:
            yield tile, findings.result()


def inspect(
    source: Source, style: Style, threshold: float | None = None, only: str | None = None
) -> Iterator[Progress]:
    joiner = Joiner(style, threshold)
    for tile, findings in examine(source, style, only):
        yield joiner.add(tile.band, findings)
    yield joiner.finish()
