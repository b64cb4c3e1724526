"""The roll under the cameras: its findings joined into defects and stored, through restarts and a full disk."""

import contextlib
import logging
import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.source import Scale
from weftscan.errors import InputError
from weftscan.service.daemon.keeper.event_log import EVENTS, EventLog
from weftscan.service.detection.join import Joiner
from weftscan.service.grading.roll import Entry, StyleFacts
from weftscan.service.grading.rules import Rules
from weftscan.service.ipc.control import Order
from weftscan.service.model import Band, Defect, Findings, GapCause, Progress
from weftscan.service.storage.store import Store
from weftscan.service.storage.writer import RollWriter
from weftscan.service.styles.style import Style

RETRY_S = 1.0
AWAITED_NAMES = 32

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """What the cloth after a border is."""

    style: Style | None
    order: Order | None = None  # None: nobody started a roll
    roll_id: int | None = None  # set if it goes on with a stored roll
    late: bool = False  # it was started before the cameras were being read, so its beginning may have passed unseen


class OpenRoll:
    """A roll that nobody started enters the store with its first cloth; any other at once."""

    def __init__(self, store: Store, rules: Rules, source: str, events: EventLog, count: Callable[[str], None]) -> None:
        self._count = count
        self._store = store
        self._rules = rules
        self._source = source
        self._events = events
        self._scale = Scale(1.0, 1.0)
        self._joiner: Joiner | None = None
        self._writer: RollWriter | None = None
        self._unclosed: list[Callable[[], None]] = []
        self._retry_at = 0.0
        self._wanted = False
        self._first_line: int | None = None
        self._interruption = self._recording = ""
        self._gap_causes: set[str] = set()
        self._staged = False
        self._untold: deque[tuple[str, int | None, str]] = deque(maxlen=EVENTS)
        self._newest = 0
        self._unnamed: deque[tuple[int, Defect]] = deque(maxlen=AWAITED_NAMES)
        self.plan = Plan(None)
        self.begun = False
        self.defects = 0

    @property
    def length_m(self) -> float:
        return self._writer.lines * self._scale.mm_per_line / 1000 if self._writer else 0.0

    @property
    def failing(self) -> bool:
        return bool(self._unclosed) or (self._writer.failing if self._writer else self._wanted)

    def begin(self, plan: Plan, scale: Scale, recording: str) -> None:
        self._recording = recording
        self.plan, self._scale, self.begun = plan, scale, True
        self._joiner = Joiner(plan.style) if plan.style else None
        self._wanted = plan.order is not None or plan.roll_id is not None
        self._first_line = None
        self._retry_at = 0.0
        self.defects = self._newest = 0
        self.catch_up()

    def join(self, band: Band, findings: Findings) -> Progress:
        if self._joiner:
            return self._joiner.add(band, findings)
        return Progress(replace(band, gaps=band.gaps + findings.gaps))

    def flush(self) -> Progress | None:
        """The defects that were still growing, at their final size. Stage them before `close`."""
        joiner, self._joiner = self._joiner, None
        return joiner.finish() if joiner and self._first_line is not None else None

    def stage(self, progress: Progress, overview: NDArray[np.uint8] | None) -> None:
        """Take a band into the next commit."""
        band = progress.band
        self._wanted = self._wanted or band.edges is not None or bool(band.gaps)
        if not self._wanted:
            return
        if self._first_line is None:
            self._first_line = band.first_line
        self.catch_up()
        if (writer := self._writer) is None:
            return  # the record will show these lines as missing
        writer.stage(progress, overview)
        self._staged = True
        self.defects -= len(progress.absorbed)
        gap_causes = {gap.cause for gap in band.gaps}
        self._untold.extend(("absorbed", writer.stored_number(number), "") for number in progress.absorbed)
        self._untold.extend(("gap", None, cause) for cause in sorted(gap_causes - self._gap_causes))
        self._gap_causes = gap_causes
        for defect in progress.defects:
            if defect.number > self._newest:
                self._newest = defect.number
                self.defects += 1
                self._count(defect.name)
            if not (defect.growing or defect.harmless) and self.plan.style and self.plan.style.classifier:
                self._unnamed.append((writer.stored_number(defect.number), replace(defect, picture=None)))

    def commit(self) -> None:
        """Store what is staged, and only then announce it."""
        if (writer := self._writer) and self._staged:
            self._announce(writer, writer.commit())
            self._staged = writer.failing
            while self._untold and not writer.failing:
                kind, number, text = self._untold.popleft()
                self._events.announce(kind, writer.roll_id, number, text)

    def named(self) -> Iterator[tuple[Defect, str]]:
        """The recent defects that the classifier has named since the last call, each with its name."""
        if (writer := self._writer) is None or self._staged:
            return
        for _ in range(len(self._unnamed)):
            number, defect = self._unnamed.popleft()
            with contextlib.suppress(InputError, sqlite3.Error):  # absorbed since, or never stored
                entry = self._store.entry(writer.roll_id, number)
                if entry.guess is None:
                    self._unnamed.append((number, defect))
                else:
                    yield defect, entry.machine_name

    def close(self, interruption: str = "") -> None:
        """End the roll, or suspend it if a cause of interruption is given."""
        self.commit()
        writer, self._writer = self._writer, None
        self._untold.clear()
        self._gap_causes = set()
        self._wanted = self.begun = False
        self._unnamed.clear()
        self._interruption = interruption or self._interruption
        if writer:
            self._unclosed.append(lambda: self._leave(writer, suspend=bool(interruption)))
        self._retry_at = 0.0
        self.catch_up()

    def catch_up(self) -> None:
        """Do what the store refused before, in order."""
        if not (self._unclosed or (self._wanted and not self._writer)) or time.monotonic() < self._retry_at:
            return
        try:
            while self._unclosed:
                self._unclosed[0]()
                del self._unclosed[0]
            if self._wanted and not self._writer:
                self._writer = self._open()
                if self._recording:
                    self._store.attach_recording(self._writer.roll_id, self._recording)
        except sqlite3.Error as error:
            if not self._retry_at:
                log.error("The roll cannot be stored: %s", error)
            self._retry_at = time.monotonic() + RETRY_S

    def _open(self) -> RollWriter:
        plan = self.plan
        if plan.roll_id is not None:
            writer = RollWriter.resume(self._store, plan.roll_id, self._interruption or GapCause.SHUTDOWN)
            self.defects += self._store.header(plan.roll_id).defects
            return writer
        facts = StyleFacts.of(plan.style) if plan.style else StyleFacts("", 0, self._scale, can_pass=False)
        order = plan.order or Order()
        writer = RollWriter.start(
            self._store, facts, order.number, order.lot, self._rules, self._source, self._first_line
        )
        self._events.announce("roll started", writer.roll_id, text=order.number)
        self.plan = replace(plan, roll_id=writer.roll_id)
        return self._open() if plan.late else writer

    def _leave(self, writer: RollWriter, suspend: bool) -> None:
        self._announce(writer, writer.suspend() if suspend else writer.end())
        if not suspend:
            self._events.announce("roll ended", writer.roll_id)

    def _announce(self, writer: RollWriter, entries: list[Entry]) -> None:
        for entry in entries:
            self._events.announce("defect", writer.roll_id, entry.number, entry.name)
