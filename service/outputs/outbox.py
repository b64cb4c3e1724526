"""Delivers certificates to the export folder, at least once each and never half written."""

import os
import sqlite3
import threading
import time
from pathlib import Path

from weftscan.files import remove_stale_partials
from weftscan.service.reports.export import export
from weftscan.service.storage.documents import export_mount, next_export, note_export, note_export_mount
from weftscan.service.storage.settings import ExportSettings
from weftscan.service.storage.store import Store

POLL_S = 1.0
LONGEST_PAUSE_S = 10.0
HUNG_S = 30.0
LOCAL_MARK = ".local"


def check_folder(store: Store, folder: Path) -> None:
    """Raise OSError unless the folder is there. A mount point with nothing mounted looks like a folder, and is not."""
    if not folder.is_dir():
        raise OSError("there is no such folder; mount or make it")
    real = folder.resolve()
    places = (real, *real.parents)
    now, before = next(filter(os.path.ismount, places)), export_mount(store, folder)
    if before in places[: places.index(now)] and not (folder / LOCAL_MARK).exists():
        raise OSError(f"{before} is no longer mounted; if that is meant, put an empty file {LOCAL_MARK} in the folder")
    if now != before:
        note_export_mount(store, folder, now)


def deliver(store: Store, settings: ExportSettings) -> bool:
    """Try the waiting certificate that has failed least, and say whether there was one. Raises what stopped it."""
    if settings.folder:
        check_folder(store, settings.folder)
    if (waiting := next_export(store)) is None:
        return False
    try:
        if settings.folder:
            export(store, *waiting, settings.formats, settings.folder)
    except (OSError, sqlite3.Error) as error:
        note_export(store, *waiting, _cause(error))
        raise
    note_export(store, *waiting)
    return True


def _cause(error: OSError | sqlite3.Error) -> str:
    return getattr(error, "strerror", None) or str(error)


class Exporter(threading.Thread):
    """Has a thread to itself, since a write to a dead network share may never return."""

    def __init__(self, data: Path, settings: ExportSettings) -> None:
        super().__init__(name="outbox", daemon=True)
        self._store, self._settings = Store(data), settings
        self._failure = ""
        self._heard_at = time.monotonic()
        self.stopping = threading.Event()

    def warnings(self) -> list[str]:
        failure = "it does not answer" if time.monotonic() - self._heard_at > HUNG_S else self._failure
        return [f"exports to {self._settings.folder} wait: {failure}"] if failure and self._settings.folder else []

    def run(self) -> None:
        pause, tidied = 0.0, False
        with self._store as store:
            while not self.stopping.wait(pause):
                try:
                    pause = 0.0 if deliver(store, self._settings) else POLL_S
                    self._failure = ""
                    if self._settings.folder and not tidied:
                        tidied = True
                        remove_stale_partials(self._settings.folder)
                except (OSError, sqlite3.Error) as error:
                    pause, self._failure = min(2 * max(pause, POLL_S), LONGEST_PAUSE_S), _cause(error)
                self._heard_at = time.monotonic()
