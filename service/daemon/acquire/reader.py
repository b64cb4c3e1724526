"""The thread that reads strips and cuts tiles. A source may block for as long as the cloth stands."""

import os
import secrets
import threading
import time
from collections import deque
from dataclasses import dataclass

from weftscan.drivers.line import LiveSource
from weftscan.drivers.source import Loss, Source, Strip
from weftscan.service.acquisition.recorder import Recorder
from weftscan.service.acquisition.tiler import Tiler
from weftscan.service.daemon.acquire.standstill import Standstills
from weftscan.service.ipc.messages import Finished, Standing
from weftscan.service.ipc.shared_pixels import Places
from weftscan.service.model import Look, Tile

STUCK_S = 5.0
REWIND_LINES = 2048  # 29 cm by default; acquisition is about 10 cm past a seam when the keeper knows of it
MAX_UNTAKEN = 8  # tiles; reached only if the dispatching thread is starved


@dataclass(frozen=True)
class NextRoll:
    style: bytes
    recording: str
    line: int | None


Output = tuple[Tile, float] | NextRoll | Standing | Finished | Exception  # a tile, with the seconds that it took


class Reader:
    """Fills `output` in cloth order, and makes `bell` readable when it has."""

    def __init__(
        self, source: Source, places: Places, recorder: Recorder | None, standstills: Standstills | None
    ) -> None:
        self._source = source
        self._recorder = recorder
        self._tiler = Tiler(source.calibration, None, places.allocate, REWIND_LINES)
        self._tiler.warm_up()
        self._standstills = standstills
        self._resumed = standstills.resume() if standstills else None  # until the first roll begins with it
        self.standstill = self._resumed.name if self._resumed else ""
        self._thread = threading.Thread(target=self._run, name="reader", daemon=True)
        self._cutting = threading.Lock()
        self._room = threading.Event()
        self._room.set()
        self._stopping = self._finished = False
        self._busy_since: float | None = None
        self._line: int | None = None  # where the next tile begins
        self._recording = ""
        self._seconds = self._first_arrived = 0.0
        self._pixels = 0
        self.output: deque[Output] = deque()
        self.bell = os.eventfd(0, os.EFD_NONBLOCK)

    def start(self) -> None:
        if not self._thread.ident:
            self._thread.start()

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

    def watch_standstill(self, now: float) -> None:
        if self._standstills and self._standstills.is_due(now):
            with self._cutting:
                if not self._finished:
                    self._save_standstill(self._standstills)

    def readings(self) -> list[dict[str, float]]:
        """How well each camera sees."""
        return self._tiler.camera_health.readings()

    def warnings(self) -> list[str]:
        return self._tiler.camera_health.warnings() + (self._recorder.warnings() if self._recorder else [])

    def recorded(self) -> dict[str, int]:
        recorder = self._recorder
        return {"written": recorder.written_bytes, "skipped": recorder.skipped_bytes} if recorder else {}

    def cut(self, style: bytes, look: Look | None, line: int | None = None) -> None:
        """At the newest line, or as near to an earlier `line` as the tiler can go back."""
        with self._cutting:
            if self._finished:
                return
            if line is None:
                self._deliver(self._tiler.restart(look))
            else:
                self._line = line = self._tiler.rewind(look, line)
            self._resume()
            if self._standstills:
                self._standstills.changed(time.monotonic())
            if self._recorder:
                self._recording = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(3)}"
                self._start_recording()
            self._put(NextRoll(style, self._recording, line))
            self._deliver(self._tiler.ready())

    def stop(self) -> None:
        """Cameras are released first, and the thread then finishes by itself."""
        self._stopping = True
        if isinstance(self._source, LiveSource):
            self._source.close()
        else:
            self.finish()

    def finish(self) -> None:
        with self._cutting:
            if self._finished:
                return
            self._finished = True
            # After a stop, lines that only some cameras have delivered belong to the outage and not to the roll.
            self._deliver(self._tiler.restart(None) if self._stopping else self._tiler.finish())
            if self._standstills:
                self._save_standstill(self._standstills)
                self._standstills.close()
            if self._recorder:
                self._recorder.close(whole=not self._stopping)
            self._put(Finished(self._pixels, self._first_arrived, self._stopping))

    def _resume(self) -> None:
        """Its cameras are grabbing already, so reading does not wait for the workers."""
        if resumed := self._resumed:
            self._resumed, self._line = None, resumed.line
            self._tiler.resume(resumed.line, resumed.strips)
            if self._recorder:
                for strip in resumed.strips:
                    self._recorder.add(strip)
            self.start()

    def _save_standstill(self, standstills: Standstills) -> None:
        if name := standstills.save(*self._tiler.last_strips()):
            self._put(Standing(name))

    def _run(self) -> None:
        try:
            for event in self._source.strips():
                self._busy_since = time.monotonic()
                with self._cutting:
                    if self._finished:
                        break
                    self._push(event)
                self._busy_since = None
                if not self._room.is_set():
                    self._room.wait()
            self.finish()
        except Exception as error:
            self._put(error)

    def _push(self, event: Strip | Loss) -> None:
        started = time.thread_time()
        if self._line is None:
            self._line = event.first_line
            self._start_recording()
        if self._recorder:
            self._recorder.add(event)
        if self._standstills:
            self._standstills.changed(time.monotonic())
        if isinstance(event, Strip):
            self._pixels += event.pixels.size
            self._first_arrived = self._first_arrived or event.arrived
        tiles = self._tiler.push(event)
        self._seconds += time.thread_time() - started
        self._deliver(tiles)

    def _start_recording(self) -> None:
        if self._recorder and self._line is not None:
            self._recorder.start(self._recording, self._line)

    def _deliver(self, tiles: list[Tile]) -> None:
        for tile in tiles:
            self._put((tile, self._seconds))
            self._line, self._seconds = tile.band.end_line, 0.0

    def _put(self, item: Output) -> None:
        self.output.append(item)
        if len(self.output) > MAX_UNTAKEN:
            self._room.clear()
        os.eventfd_write(self.bell, 1)
