"""Keeps the rewinding table's next stop at hand for the PLC."""

import math
import sqlite3
from contextlib import suppress

from weftscan.errors import InputError
from weftscan.service.ipc.control import NextStop
from weftscan.service.storage import stops
from weftscan.service.storage.store import Store

FRESH_S = 0.5  # the console and the command line change the table in the store


class Rewinder:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._next: NextStop | None = None
        self._read_at = -math.inf

    def next_stop(self, now: float) -> NextStop | None:
        if now - self._read_at >= FRESH_S:
            self._read_at = now
            with suppress(sqlite3.Error):  # the store's faults are told where rolls are written
                self._next = stops.next_stop(self._store)
        return self._next

    def warnings(self) -> tuple[str, ...]:
        stop = self._next
        return (f"roll {stop.roll} is being rewound by a plan that is stale",) if stop and stop.stale else ()

    def finish(self, number: int) -> None:
        try:
            stops.finish_stop(self._store, number)
        except sqlite3.Error as error:
            raise InputError(f"the stop could not be stored as done: {error}") from error
        self._read_at = -math.inf
