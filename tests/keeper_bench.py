"""The keeper's line with no processes: the real tiler, detectors and store, and an acquisition that is stepped."""

import time
from collections import deque
from functools import cache

from weftscan.service.acquisition.tiler import Tiler
from weftscan.service.daemon.acquire.reader import REWIND_LINES
from weftscan.service.daemon.config import Settings
from weftscan.service.daemon.keeper.line import Line
from weftscan.service.detection.tile_inspector import TileInspector
from weftscan.service.ipc.control import KeeperLink
from weftscan.service.ipc.messages import Cut, Health, Opened, Result, RollStart
from weftscan.service.model import Findings, GapCause
from weftscan.service.reports.build import report_roll
from weftscan.service.storage.store import Store
from weftscan.service.styles.files import style_from_bytes


@cache
def _inspector(style):
    return TileInspector(style_from_bytes(style))


class Bench:
    """Acquisition is `lag` tiles ahead of the keeper. A bench that is dropped without `line.close()` was killed."""

    def __init__(self, data, source, style="twill", lag=2, **settings):
        self.store = Store(data)
        self._strips, self._tiler = source.strips(), Tiler(source.calibration, None, kept_lines=REWIND_LINES)
        self._on_the_way, self._lag, self._style = deque(), lag, b""
        config = Settings(data=data, style=style, **settings)
        self.line = Line(config, self.store, KeeperLink(f"ipc://{data}/nobody"), False, self._obey)
        self.queue = self.line.queue
        self.line.open(Opened(source.calibration.scale, source.calibration.width_px, None))
        self.line.take_health(Health(workers=("one",)))
        self.line.go()
        self.settle()

    def run(self, metres):
        goal = self.line.speed.travelled_m + metres
        while self.line.speed.travelled_m < goal and (strip := next(self._strips, None)):
            self._inspect(self._tiler.push(strip))
            self._deliver(self._lag)
        return self.line.tick(time.monotonic())

    def settle(self):
        """The cloth stands, and the keeper catches up."""
        self._deliver(0)
        return self.line.tick(time.monotonic())

    def rolls(self):
        """The reports of the rolls that somebody started, by number."""
        headers = [header for header in self.store.search()[::-1] if not header.number.startswith("auto-")]
        assert all(header.run == 1 for header in headers)
        return {header.number: report_roll(self.store.roll(header.id)) for header in headers}

    def _obey(self, order):
        if isinstance(order, Cut):
            look, line = style_from_bytes(order.style).look if order.style else None, order.line
            if line is None:
                self._inspect(self._tiler.restart(look))
            else:
                line = self._tiler.rewind(look, line)
            self._on_the_way.append(RollStart("", line))
            self._style = order.style
            self._inspect(self._tiler.ready())

    def _inspect(self, tiles):
        for tile in tiles:
            if tile.band.edges is None:
                findings = Findings()
            elif self._style:
                findings = _inspector(self._style).inspect(tile)
            else:
                findings = Findings.unseen(tile.band, GapCause.NO_STYLE)
            self._on_the_way.append(Result(tile.band, findings, tile.overview, {}))

    def _deliver(self, lag):
        while len(self._on_the_way) > lag:
            message = self._on_the_way.popleft()
            if isinstance(message, RollStart):
                self.line.start_next_roll(message.recording, message.line)
            else:
                self.line.add(message)
