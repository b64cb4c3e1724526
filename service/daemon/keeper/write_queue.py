"""What the keeper has yet to store. It is written in order, and announced only when it is stored."""

import logging
import sqlite3
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from weftscan.service.daemon.keeper.event_log import EVENTS, EventLog
from weftscan.service.storage.database import WAIT_S as LAST_WAIT_S
from weftscan.service.storage.database import explain, is_damage, is_locked
from weftscan.service.storage.roll_row import RollRow
from weftscan.service.storage.writer import WAIT_S, RollWriter

NOT_STORING = "results cannot be stored"
RETRY_S = 0.5
LOCKED_S = 3.0  # another process that holds the database for less is no fault: nothing is lost, and alarms go on
ROLLS_WITH_PICTURES = 4  # later ones wait without, so that a long outage takes little memory

Untold = tuple[str, int | None, str]  # an event's kind, defect number and text

log = logging.getLogger(__name__)


class WriteQueue:
    """While the store refuses, whole rolls may start and end here."""

    def __init__(self, data: Path, events: EventLog) -> None:
        self._data, self._events = data, events
        self._writers: dict[RollWriter, deque[Untold]] = {}
        self._retry_at = 0.0
        self._refused_since: float | None = None
        self.newest_id = 0  # of the rolls that are known to be stored
        self.fault = ""  # why nothing is being stored

    @property
    def waiting(self) -> bool:
        return bool(self._writers)

    @property
    def unstored(self) -> list[RollRow]:
        """The rolls of which the store knows nothing yet, in order."""
        return list({id(writer.row): writer.row for writer in self._writers if writer.row.id is None}.values())

    def add(self, writer: RollWriter, *untold: Untold) -> None:
        """Note that a writer has something staged, and what to announce with it."""
        if writer not in self._writers and self.fault:
            log.warning("%s waits in memory until it can be stored", _name(writer))
        self._writers.setdefault(writer, deque(maxlen=EVENTS)).extend(untold)

    def commit(self) -> None:
        """A store that refuses sets `fault`, and is tried again on a later call."""
        if self._writers and time.monotonic() >= self._retry_at:
            self._write(WAIT_S if self._refused_since is None else 0)
        if self._writers:
            newest = next(reversed(self._writers))
            newest.shed()
            if len(self._writers) > ROLLS_WITH_PICTURES:
                newest.drop_pictures()

    def finish(self) -> None:
        """The last try before the process ends, which waits longer for another writer."""
        if self._writers:
            self._write(LAST_WAIT_S)
        for writer in self._writers:
            log.error("%s could not be stored in full before the stop", _name(writer))

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A store that cannot be read is a fault like one that cannot be written."""
        try:
            yield
        except sqlite3.Error as error:
            self._fail(error)

    def _write(self, wait_s: float) -> None:
        for writer, untold in list(self._writers.items()):
            new = writer.row.id is None
            try:
                entries = writer.commit(wait_s)
            except sqlite3.Error as error:
                self._fail(error)
                return
            del self._writers[writer]
            self.newest_id = max(self.newest_id, writer.roll_id)
            started = [("roll started", None, writer.row.number)] * new
            for kind, number, text in (*started, *(("defect", one.number, one.name) for one in entries), *untold):
                self._events.announce(kind, writer.roll_id, number, text)
        self.fault, self._refused_since = "", None

    def _fail(self, error: sqlite3.Error) -> None:
        now = time.monotonic()
        self._retry_at, self._refused_since = now + RETRY_S, self._refused_since or now
        if is_locked(error) and now - self._refused_since < LOCKED_S:
            return
        cause = explain(error, self._data)
        fault = f"{NOT_STORING}: {cause}" if is_damage(error) else NOT_STORING
        if fault != self.fault:
            level = logging.WARNING if is_locked(error) else logging.ERROR
            log.log(level, "Results wait in memory, since they cannot be stored: %s", cause)
        self.fault = fault


def _name(writer: RollWriter) -> str:
    return f"Roll {writer.row.number!r}" if writer.row.number else "Cloth with no roll number"
