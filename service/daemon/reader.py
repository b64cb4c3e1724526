"""The thread that reads strips and cuts tiles. A source may block for as long as the cloth stands."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable

from drivers.camera import Loss, Source, Strip
from service.acquisition.tiler import Tiler
from service.daemon.messages import Cut, Finished
from service.model import Look, Tile

STUCK_S = 5.0
MAX_UNTAKEN = 8  # tiles; reached only if the dispatching thread is starved


class Reader:
    """Fills `output` in cloth order, and makes `bell` readable when it has. Each tile comes with the time it took."""

    def __init__(self, source: Source, watch: Callable[[Strip | Loss], None] | None) -> None:
        self._source = source
        self._watch = watch
        self._tiler = Tiler(source.calibration, None)
        self._tiler.warm_up()
        self._cutting = threading.Lock()
        self._room = threading.Event()
        self._room.set()
        self._finished = False
        self._busy_since: float | None = None
        self._seconds = 0.0
        self._pixels = 0
        self._first_arrived = 0.0
        self.output: deque[tuple[Tile, float] | Cut | Finished | Exception] = deque()
        self.bell = os.eventfd(0, os.EFD_NONBLOCK)

    def start(self) -> None:
        threading.Thread(target=self._run, name="reader", daemon=True).start()

    def allow(self, more: bool) -> None:
        """Call it after each taking of `output`."""
        if not more:
            self._room.clear()
        elif not self._room.is_set():
            self._room.set()

    def stuck(self, now: float) -> bool:
        """Whether one strip has been in hand for far longer than any takes."""
        since = self._busy_since
        return since is not None and now - since > STUCK_S

    def cut(self, order: Cut, look: Look | None) -> None:
        with self._cutting:
            if not self._finished:
                self._deliver(self._tiler.restart(look))
                self._put(order)

    def finish(self) -> None:
        with self._cutting:
            if not self._finished:
                self._finished = True
                self._deliver(self._tiler.finish())
                self._put(Finished(self._pixels, self._first_arrived))

    def _run(self) -> None:
        try:
            self._read()
            self.finish()
        except Exception as error:
            self._put(error)

    def _read(self) -> None:
        for event in self._source.strips():
            self._busy_since = time.monotonic()
            if self._watch:
                self._watch(event)
            with self._cutting:
                if not self._finished:
                    self._push(event)
            self._busy_since = None
            if self._finished:
                return
            self._room.wait()

    def _push(self, event: Strip | Loss) -> None:
        started = time.thread_time()
        if isinstance(event, Strip):
            self._pixels += event.pixels.size
            self._first_arrived = self._first_arrived or event.arrived
        tiles = self._tiler.push(event)
        self._seconds += time.thread_time() - started
        self._deliver(tiles)

    def _deliver(self, tiles: list[Tile]) -> None:
        for tile in tiles:
            self._put((tile, self._seconds))
            self._seconds = 0.0

    def _put(self, item: tuple[Tile, float] | Cut | Finished | Exception) -> None:
        self.output.append(item)
        if len(self.output) > MAX_UNTAKEN:
            self._room.clear()
        os.eventfd_write(self.bell, 1)
