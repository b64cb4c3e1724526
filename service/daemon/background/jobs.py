"""All the low-priority work on stored rolls, behind one call."""

import logging
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

from weftscan.service.acquisition.recorder import RecordingSettings
from weftscan.service.ipc.control import Backlog
from weftscan.service.outputs.outbox import Exporter
from weftscan.service.reports.certificates import issue
from weftscan.service.storage import documents
from weftscan.service.storage.database import explain, is_damage
from weftscan.service.storage.defect_jobs import DefectJobs
from weftscan.service.storage.retention import Retention
from weftscan.service.storage.settings import ExportSettings, RetentionSettings
from weftscan.service.storage.store import Store
from weftscan.service.storage.tallies import tally_next

RUNNING_GRADE_S = 1.0
RUNNING_GRADE_SHARE = 0.05  # of one core at most, however long the roll
OUTLINE_SHARE = 0.1  # likewise, however many defects; an outline takes a third of a second
REVIEW_QUIET_S = 60.0  # so that a sitting of reviews makes one revision, not one a key
RETENTION_S = 20.0
AFTER_FAILURE_S = 10.0

log = logging.getLogger(__name__)


class Jobs:
    """Call `step` in a loop, on a thread of its own, and sleep a little whenever it returns False.

    Without the settings for exports or for retention, nothing is sent or dropped, or nothing expires.
    """

    def __init__(
        self,
        data: Path,
        export: ExportSettings | None = None,
        retention: RetentionSettings | None = None,
        recording: RecordingSettings | None = None,
    ) -> None:
        self._store = Store(data)
        self._retention = Retention(self._store, retention, recording) if retention else None
        self._defect_jobs = jobs = DefectJobs(self._store)
        # The most urgent first, each with the time before which it rests.
        self._jobs: dict[Callable[[], bool], float] = dict.fromkeys(
            (
                self._retain,
                self._grade_ended,
                self._grade_running,
                jobs.classify,
                self._certify,
                self._tally,
                self._outline,
            ),
            0.0,
        )
        self._edits: dict[int, tuple[int, float]] = {}  # by roll: its last edit, and when its certificate is due
        self._damage = ""
        self._exporter = Exporter(data, export) if export else None
        if self._exporter:
            self._exporter.start()

    def backlog(self) -> Backlog:
        counts = {}
        try:
            counts = self._store.backlog()
        except sqlite3.Error as error:
            self._note(error)
        exports = self._exporter.warnings() if self._exporter else []
        return Backlog(counts, tuple(filter(None, (self._damage, *exports))))

    def step(self) -> bool:
        """Do one bounded piece of work, and say whether there was any. A job that fails holds up no other."""
        for job, rests_until in self._jobs.items():
            try:
                if time.monotonic() >= rests_until and job():
                    return True
            except Exception as error:
                self._note(error)
                self._jobs[job] = time.monotonic() + AFTER_FAILURE_S
        return False

    def close(self) -> None:
        if self._exporter:
            self._exporter.stopping.set()
        self._store.close()

    def _note(self, error: Exception) -> None:
        """Damage does not go away, so it becomes a warning that stays."""
        if isinstance(error, sqlite3.Error) and is_damage(error):
            self._damage = self._damage or explain(error, self._store.data)
        else:
            foreseen = isinstance(error, sqlite3.OperationalError | OSError)  # such as a full disk
            log.error("Background work failed and will be tried again: %s", error, exc_info=not foreseen)

    def _retain(self) -> bool:
        deleted = self._retention is not None and self._retention.step()
        self._jobs[self._retain] = time.monotonic() + (0.05 if deleted else RETENTION_S)
        return deleted

    def _grade_ended(self) -> bool:
        for roll_id in (waiting := self._store.to_grade(ended=True))[:1]:
            self._store.regrade(roll_id)
        return bool(waiting)

    def _grade_running(self) -> bool:
        began = time.monotonic()
        rolls = self._store.to_grade(ended=False)
        for roll_id in rolls:
            self._store.regrade(roll_id)
        self._rest(self._grade_running, began, RUNNING_GRADE_SHARE, RUNNING_GRADE_S)
        return bool(rolls)

    def _outline(self) -> bool:
        began, outlined = time.monotonic(), self._defect_jobs.outline()
        self._rest(self._outline, began, OUTLINE_SHARE)
        return outlined

    def _rest(self, job: Callable[[], bool], began: float, share: float, least_s: float = 0.0) -> None:
        """Until the run that has just ended is no more than this share of the time since it began."""
        self._jobs[job] = began + max(least_s, (time.monotonic() - began) / share)

    def _tally(self) -> bool:
        return tally_next(self._store)

    def _certify(self) -> bool:
        now = time.monotonic()
        for roll_id, changes, revision in documents.to_certify(self._store):
            if self._edits.get(roll_id, (None,))[0] != changes:
                self._edits[roll_id] = changes, now + (REVIEW_QUIET_S if revision else 0)
            if now >= self._edits[roll_id][1]:
                self._edits[roll_id] = changes, now + REVIEW_QUIET_S  # should this fail, the others go first
                issue(self._store, roll_id)
                del self._edits[roll_id]
                return True
        return False
