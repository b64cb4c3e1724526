"""Makes room: recordings go first, pictures last, a roll's record never. A roll on hold keeps everything."""

import logging
import shutil
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from weftscan.drivers.recording import is_recording
from weftscan.service.acquisition.recorder import RecordingSettings
from weftscan.service.storage.reserve import is_full, keep_reserve, release_reserve
from weftscan.service.storage.settings import RetentionSettings
from weftscan.service.storage.store import Store

DAY_S = 86_400
LONGEST_TICK_S = 3 * DAY_S  # a weekend with the power off counts; a wall clock that jumps a year does not
BUDGET_SHARE = 0.9  # of the recorder's limits, so that room is made before it pauses
BATCH = 100  # rows a transaction, so that the keeper never waits long
WITH_HELD_PIECE = """SELECT cut_plans.roll FROM cut_plans JOIN cut_pieces ON plan = cut_plans.id
    JOIN rolls AS cut ON cut.id = piece WHERE cut.held"""  # a piece's strips are in its whole roll's recording
PICTURE_TABLES = {"overviews": "line", "pictures": "number", "outlines": "number", "near_misses": "score"}

log = logging.getLogger(__name__)


class Retention:
    def __init__(self, store: Store, settings: RetentionSettings, recording: RecordingSettings | None = None) -> None:
        self._store, self._settings = store, settings
        self._recording = recording or RecordingSettings()
        self._sizes: dict[Path, tuple[float, int]] = {}

    def step(self) -> bool:
        """Delete one recording or some pictures, and say whether anything was due."""
        self._tend_reserve()
        now = self._tick()
        return self._drop_recording(now) or self._drop_pictures(now)

    def _free(self) -> int:
        return shutil.disk_usage(self._store.data).free

    def _short_of_space(self) -> bool:
        return self._free() < self._settings.least_free_mb * 1e6

    def _tend_reserve(self) -> None:
        if is_full(data := self._store.data):
            release_reserve(data)
        else:
            keep_reserve(data, self._settings.reserve_mb * 10**6)

    def _tick(self) -> float:
        """Advance retention's own clock, and start the ageing of rolls that have ended."""
        db = self._store.db
        # A full disk refuses this write, and that is just when room must be made.
        with suppress(sqlite3.OperationalError), self._store.transaction():
            query = "UPDATE clock SET seconds = seconds + max(0, min(?1 - coalesce(wall, ?1), ?2)), wall = ?1"
            db.execute(query, (time.time(), LONGEST_TICK_S))
            db.execute("UPDATE rolls SET aged_from = seconds FROM clock WHERE aged_from IS NULL AND state = 'ended'")
        return float(db.execute("SELECT seconds FROM clock").fetchone()[0])

    def _size(self, recording: Path) -> int:
        changed = max(part.stat().st_mtime for part in (recording, *recording.iterdir()))
        if self._sizes.get(recording, (None,))[0] != changed:
            self._sizes[recording] = changed, sum(file.stat().st_size for file in recording.rglob("*"))
        return self._sizes[recording][1]

    def _drop_recording(self, now: float) -> bool:
        settings, db = self._recording, self._store.db
        if (folder := settings.folder) is None or not folder.is_dir():
            return False
        # Only recordings that the service tied to a roll are its own to delete.
        query = f"""SELECT name, coalesce(aged_from, ?) AS aged_from FROM recordings JOIN rolls ON id = roll
            WHERE state = 'ended' AND NOT held AND id NOT IN ({WITH_HELD_PIECE}) ORDER BY id, name"""
        if (oldest := self._store.one(query, now)) is None:
            return False
        used = sum(self._size(path) for path in folder.iterdir() if is_recording(path))
        crowded = (
            used > BUDGET_SHARE * settings.budget_gb * 1e9
            or BUDGET_SHARE * shutil.disk_usage(folder).free < settings.least_free_gb * 1e9
            or (self._short_of_space() and folder.stat().st_dev == self._store.data.stat().st_dev)
        )
        if not crowded and now - oldest["aged_from"] < self._settings.recording_days * DAY_S:
            return False
        if (path := folder / Path(oldest["name"]).name).is_dir() and path != folder:
            shutil.rmtree(path)
            log.info("Deleted the recording %s", path)
        self._sizes.pop(path, None)
        db.execute("DELETE FROM recordings WHERE name = ?", (oldest["name"],))
        return True

    def _drop_pictures(self, now: float) -> bool:
        settings, store = self._settings, self._store
        days = (
            min(settings.picture_days, settings.least_picture_days) if self._short_of_space() else settings.picture_days
        )
        with store.transaction():
            query = "SELECT id FROM rolls WHERE pictures_kept AND NOT held AND aged_from <= ? ORDER BY id"
            if (roll := store.one(query, now - days * DAY_S)) is None:
                return False
            deleted = sum(
                store.db.execute(
                    f"DELETE FROM {table} WHERE roll = ?1 AND {key} IN "
                    f"(SELECT {key} FROM {table} WHERE roll = ?1 LIMIT ?2)",
                    (roll["id"], BATCH),
                ).rowcount
                for table, key in PICTURE_TABLES.items()
            )
            if not deleted:
                store.db.execute("UPDATE rolls SET pictures_kept = 0 WHERE id = ?", (roll["id"],))
                log.info("Deleted the pictures of the roll with id %d", roll["id"])
        store.db.executescript("PRAGMA incremental_vacuum")
        return True
