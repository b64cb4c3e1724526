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
from weftscan.service.storage.database import explain, is_damage
from weftscan.service.storage.writer import WAIT_S, RollWriter

NOT_STORING = "results cannot be stored"
RETRY_S = 0.5
ROLLS_WITH_PICTURES = 4  # later ones wait without, so that a long outage takes little memory

Untold = tuple[str, int | None, str]  # an event's kind, defect number and text

log = logging.getLogger(__name__)


class WriteQueue:
    """While the store refuses, whole rolls may start and end here."""

    def __init__(self, data: Path, events: EventLog) -> None:
        self._data, self._events = data, events
        self._writers: dict[RollWriter, deque[Untold]] = {}
        self._retry_at = 0.0
        self.fault = ""  # why nothing is being stored

    @property
    def waiting(self) -> bool:
        return bool(self._writers)

    def add(self, writer: RollWriter, *untold: Untold) -> None:
        """Note that a writer has something staged, and what to announce with it."""
        if writer not in self._writers and self.fault:
            log.warning("%s waits in memory until it can be stored", _name(writer))
        self._writers.setdefault(writer, deque(maxlen=EVENTS)).extend(untold)

    def commit(self) -> None:
        """A store that refuses sets `fault`, and is tried again on a later call."""
        if self._writers and time.monotonic() >= self._retry_at:
            self._write(0 if self.fault else WAIT_S)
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
            started = [("roll started", None, writer.row.number)] * new
            for kind, number, text in (*started, *(("defect", one.number, one.name) for one in entries), *untold):
                self._events.announce(kind, writer.roll_id, number, text)
        self.fault = ""

    def _fail(self, error: sqlite3.Error) -> None:
        self._retry_at = time.monotonic() + RETRY_S
        cause = explain(error, self._data)
        fault = f"{NOT_STORING}: {cause}" if is_damage(error) else NOT_STORING
        if fault != self.fault:
            log.error("Results wait in memory, since they cannot be stored: %s", cause)
        self.fault = fault


def _name(writer: RollWriter) -> str:
    return f"Roll {writer.row.number!r}" if writer.row.number else "Cloth with no roll number"
