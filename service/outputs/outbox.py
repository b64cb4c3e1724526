"""Delivers certificates to the export folder, at least once each and never half written."""

import logging
import sqlite3
import threading
from pathlib import Path

from weftscan.files import write_atomically
from weftscan.service.reports.certificates import stored_document
from weftscan.service.storage.documents import next_export, note_export
from weftscan.service.storage.settings import ExportSettings
from weftscan.service.storage.store import Store

POLL_S = 1.0
LONGEST_PAUSE_S = 60.0

log = logging.getLogger(__name__)


def deliver(store: Store, settings: ExportSettings) -> bool:
    """Try the waiting certificate that has failed least, and say whether there was one. Raises OSError."""
    if (waiting := next_export(store)) is None:
        return False
    try:
        for kind in settings.formats:
            if settings.folder:
                name, content = stored_document(store, *waiting, kind)
                write_atomically(settings.folder / name, content)
    except OSError as error:
        note_export(store, *waiting, error.strerror or "failed")
        raise
    note_export(store, *waiting)
    return True


class Exporter(threading.Thread):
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
