"""Delivers certificates to the export folder, at least once each and never half written."""

import logging
import sqlite3
import threading
from pathlib import Path

from drivers.files import write_atomically
from service.rolls.certificates import stored_document
from service.rolls.settings import ExportSettings
from service.rolls.store import Store

POLL_S = 1.0
LONGEST_PAUSE_S = 60.0

log = logging.getLogger(__name__)


def deliver(store: Store, settings: ExportSettings) -> bool:
    """Try the waiting certificate that has failed least, and say whether there was one. Raises OSError."""
    query = "SELECT roll, revision FROM outbox ORDER BY tries, roll, revision"
    if (waiting := store.one(query)) is None:
        return False
    key = tuple(waiting)
    try:
        for kind in settings.formats:
            if settings.folder:
                name, content = stored_document(store, waiting["roll"], waiting["revision"], kind)
                write_atomically(settings.folder / name, content)
    except OSError as error:
        query = "UPDATE outbox SET tries = tries + 1, error = ? WHERE roll = ? AND revision = ?"
        store.db.execute(query, (error.strerror or "failed", *key))
        raise
    store.db.execute("DELETE FROM outbox WHERE roll = ? AND revision = ?", key)
    return True


class Courier(threading.Thread):
    """Has a thread to itself, since a write to a dead network share may never return."""

    def __init__(self, data: Path, settings: ExportSettings) -> None:
        super().__init__(name="outbox", daemon=True)
        self._data, self._settings = data, settings
        self.stopping = threading.Event()

    def run(self) -> None:
        pause = 0.0
        with Store(self._data) as store:
            while not self.stopping.wait(pause):
                try:
                    pause = 0.0 if deliver(store, self._settings) else POLL_S
                except (OSError, sqlite3.Error) as error:
                    pause = min(2 * max(pause, POLL_S), LONGEST_PAUSE_S)
                    log.warning("The export to %s failed and will be tried again: %s", self._settings.folder, error)
