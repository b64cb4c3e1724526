"""The roll under the cameras: its findings joined into defects and stored, through restarts and a full disk."""

import contextlib
import sqlite3
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.source import Scale
from weftscan.errors import InputError
from weftscan.service.daemon.keeper.event_log import EventLog
from weftscan.service.daemon.keeper.write_queue import WriteQueue
from weftscan.service.detection.join import Joiner
from weftscan.service.grading.roll import StyleFacts, unnumbered
from weftscan.service.grading.rules import Rules
from weftscan.service.ipc.control import Order
from weftscan.service.model import Band, Defect, Findings, GapCause, Metre, Progress
from weftscan.service.outputs.alarms import Placing
from weftscan.service.storage.roll_row import RollRow
from weftscan.service.storage.store import Header, Store
from weftscan.service.storage.writer import RollWriter
from weftscan.service.styles.style import Style

AWAITED_NAMES = 32


@dataclass(frozen=True)
class Plan:
    """What the cloth after a border is."""

    style: Style | None
    order: Order | None = None  # None: nobody started a roll
    roll_id: int | None = None  # set if it goes on with a stored roll
    late: bool = False  # it was started before the cameras were being read, so its beginning may have passed unseen
    rules: Rules | None = None  # that its order chose
    stood_at: int | None = None  # the cloth is shown not to have moved since its record had so many lines


def order_of(header: Header) -> Order | None:
    order = Order(header.number, header.style, header.lot, **header.origin())
    return order if header.number != unnumbered(header.id) else None


class OpenRoll:
    """A roll that nobody started enters the store with its first cloth; any other at once."""

    def __init__(
        self, store: Store, rules: Rules, source: str, machine: str, events: EventLog, count: Callable[[str], None]
    ) -> None:
        self._count = count
        self._store = store
        self._rules = rules
        self._source = source
        self._machine = machine
        self._scale = Scale(1.0, 1.0)
        self._joiner: Joiner | None = None
        self._writer: RollWriter | None = None
        self._row: RollRow | None = None
        self._suspended: RollWriter | None = None  # of the roll that goes on when acquisition is back
        self._wanted = False
        self._first_line: int | None = None
        self._origin = 0
        self._interruption = self._recording = ""
        self._gap_causes: set[str] = set()
        self._newest = 0
        self._unnamed: deque[tuple[int, Defect]] = deque(maxlen=AWAITED_NAMES)
        self.writes = WriteQueue(store.data, events)
        self.plan = Plan(None)
        self.last_ended: RollRow | None = None  # of those that somebody started
        self.begun = False
        self.defects = 0

    @property
    def lines(self) -> int:
        return self._writer.lines if self._writer else 0

    @property
    def length_m(self) -> float:
        return self.lines * self._scale.mm_per_line / 1000

    @property
    def undecided(self) -> bool:
        return self._joiner is not None and self._joiner.undecided

    @property
    def metre(self) -> Metre | None:
        """The last whole one."""
        return self._writer.metre if self._writer else None

    @property
    def failing(self) -> bool:
        return bool(self.writes.fault)

    @property
    def ended_unstored(self) -> list[Order | None]:
        """The earlier rolls that began and ended while the store refused. None is one that nobody started."""
        rows = (row for row in self.writes.unstored if row is not self._row)
        return [
            Order(row.number, row.style.name, row.lot, **row.origin.origin()) if row.number else None for row in rows
        ]

    def begin(self, plan: Plan, scale: Scale, recording: str) -> None:
        self._recording = recording
        self.plan, self._scale, self.begun = plan, scale, True
        self._joiner = Joiner(plan.style, mid_roll=bool(plan.stood_at)) if plan.style else None
        self._wanted = plan.order is not None or plan.roll_id is not None or self._suspended is not None
        self._first_line = self._row = None
        self.defects, self._newest = self.defects if self._suspended else 0, 0
        self.commit()

    def follow_rename(self) -> None:
        """The console corrects a number or a lot in the store."""
        if (roll_id := self.plan.roll_id) is not None:
            with contextlib.suppress(InputError, sqlite3.Error):
                self.plan = replace(self.plan, order=order_of(self._store.header(roll_id)))

    def placing(self, band: Band) -> Placing:
        """Where the record will put what is found in this band, which has yet to be staged."""
        lines, earlier = (self._writer.lines, self._writer.stored_number(0)) if self._writer else (0, 0)
        if self._first_line is None:
            self._origin = band.first_line - lines
        return Placing(self._origin, earlier, self.plan.roll_id, self.plan.order)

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
        if (writer := self._opened()) is None:
            return
        writer.stage(progress, overview)
        self.defects -= len(progress.absorbed)
        gap_causes = {gap.cause for gap in band.gaps}
        absorbed = [("absorbed", writer.stored_number(number), "") for number in progress.absorbed]
        self.writes.add(writer, *absorbed, *(("gap", None, cause) for cause in sorted(gap_causes - self._gap_causes)))
        self._gap_causes = gap_causes
        for defect in progress.defects:
            if defect.number > self._newest:
                self._newest = defect.number
                self.defects += 1
                self._count(defect.name)
            if not (defect.growing or defect.harmless) and self.plan.style and self.plan.style.classifier:
                self._unnamed.append((writer.stored_number(defect.number), replace(defect, picture=None)))

    def stage_overview(self) -> None:
        if self._writer:
            self._writer.stage_overview()
            self.writes.add(self._writer)

    def commit(self) -> None:
        """Store what is staged, and only then announce it."""
        self._opened()
        self.writes.commit()
        if self._row and self._row.id != self.plan.roll_id:
            self.plan = replace(self.plan, roll_id=self._row.id)

    def finish(self) -> None:
        """Call it last, after `close`."""
        self.writes.finish()
        self.commit()

    def named(self) -> Iterator[tuple[Defect, str]]:
        """The recent defects that the classifier has named since the last call, each with its name."""
        if (writer := self._writer) is None or self.writes.waiting:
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
        self._gap_causes = set()
        self._wanted = self.begun = False
        self._unnamed.clear()
        self._interruption = interruption or self._interruption
        if writer:
            writer.stage_end(suspend=bool(interruption))
            self._suspended = writer if interruption else None
            self.last_ended = writer.row if self.plan.order and not interruption else self.last_ended
            self.writes.add(writer, *[("roll ended", None, "")] * (not interruption))
            self.writes.commit()

    def _opened(self) -> RollWriter | None:
        """The roll's writer, once the roll is wanted. Only a stored roll that cannot be read has none."""
        if self._wanted and not self._writer:
            with self.writes.reading():
                self._writer = self._open()
                self._row, self._writer.recording = self._writer.row, self._recording
                self.writes.add(self._writer)
        return self._writer

    def _open(self) -> RollWriter:
        plan, cause = self.plan, self._interruption or GapCause.SHUTDOWN
        if earlier := self._suspended:
            self._suspended = None
            return earlier.successor(cause, plan.stood_at)
        if plan.roll_id is not None:
            self.defects = self._store.header(plan.roll_id).defects
            return RollWriter.resume(self._store, plan.roll_id, cause, plan.stood_at)
        facts = StyleFacts.of(plan.style) if plan.style else StyleFacts("", 0, self._scale, can_pass=False)
        order = plan.order or Order()
        row = RollRow(
            facts,
            order.number,
            order.lot,
            self._rules,
            self._source,
            self._machine,
            origin=order,
            ordered_rules=plan.rules,
        )
        writer = RollWriter(self._store, row, self._first_line)
        if plan.late:
            writer.mark_unknown(cause)
        return writer
