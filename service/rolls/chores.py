"""All the low-priority work on stored rolls, behind one call."""

import logging
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path

from service.acquisition.recorder import RecordingSettings
from service.rolls.certificates import issue
from service.rolls.classing import Jobs
from service.rolls.outbox import Courier
from service.rolls.retention import Retention
from service.rolls.settings import ExportSettings, RetentionSettings
from service.rolls.store import Store

RUNNING_GRADE_S = 1.0
RUNNING_GRADE_SHARE = 0.05  # of one core at most, however long the roll
REVIEW_QUIET_S = 60.0  # so that a sitting of reviews makes one revision, not one a key
RETENTION_S = 20.0
AFTER_FAILURE_S = 10.0

log = logging.getLogger(__name__)


class Chores:
    """Call `step` in a loop, on a thread of its own, and sleep a little whenever it returns False."""

    def __init__(
        self,
        data: Path,
        export: ExportSettings | None = None,
        retention: RetentionSettings | None = None,
        recording: RecordingSettings | None = None,
    ) -> None:
        self._store = Store(data)
        self._retention = Retention(self._store, retention or RetentionSettings(), recording)
        jobs = Jobs(self._store)
        # The most urgent first, each with the time before which it rests.
        self._chores: dict[Callable[[], bool], float] = dict.fromkeys(
            (self._retain, self._grade_ended, self._grade_running, jobs.classify, self._certify, jobs.outline), 0.0
        )
        self._edits: dict[int, tuple[int, float]] = {}  # by roll: its last edit, and when its certificate is due
        self._courier = Courier(data, export or ExportSettings())
        self._courier.start()

    def step(self) -> bool:
        """Do one bounded piece of work, and say whether there was any. A chore that fails holds up no other."""
        for chore, rests_until in self._chores.items():
            try:
                if time.monotonic() >= rests_until and chore():
                    return True
            except Exception as error:
                foreseen = isinstance(error, sqlite3.OperationalError | OSError)  # such as a full disk
                log.error("Background work failed and will be tried again: %s", error, exc_info=not foreseen)
                self._chores[chore] = time.monotonic() + AFTER_FAILURE_S
        return False

    def close(self) -> None:
        self._courier.stopping.set()
        self._store.close()

    def _retain(self) -> bool:
        deleted = self._retention.step()
        self._chores[self._retain] = time.monotonic() + (0.05 if deleted else RETENTION_S)
        return deleted

    def _grade_ended(self) -> bool:
        query = """SELECT id FROM rolls WHERE graded < changes AND state = 'ended'
            AND NOT EXISTS (SELECT 1 FROM jobs WHERE kind = 'classify' AND roll = id) ORDER BY id DESC"""
        if roll := self._store.one(query):
            self._store.regrade(roll["id"])
        return roll is not None

    def _grade_running(self) -> bool:
        began = time.monotonic()
        rolls = self._store.db.execute("SELECT id FROM rolls WHERE graded < changes AND state != 'ended'").fetchall()
        for (roll_id,) in rolls:
            self._store.regrade(roll_id)
        rest = max(RUNNING_GRADE_S, (time.monotonic() - began) / RUNNING_GRADE_SHARE)
        self._chores[self._grade_running] = began + rest
        return bool(rolls)

    def _certify(self) -> bool:
        now = time.monotonic()
        query = "SELECT id, changes, revision FROM rolls WHERE certified < changes AND state = 'ended' ORDER BY id DESC"
        for roll_id, changes, revision in self._store.db.execute(query).fetchall():
            if self._edits.get(roll_id, (None,))[0] != changes:
                self._edits[roll_id] = changes, now + (REVIEW_QUIET_S if revision else 0)
            if now >= self._edits[roll_id][1]:
                self._edits[roll_id] = changes, now + REVIEW_QUIET_S  # should this fail, the others go first
                issue(self._store, roll_id)
                del self._edits[roll_id]
                return True
        return False


def backlog(store: Store) -> dict[str, int]:
    """How much work of each kind is waiting."""
    counts = {
        "classify": "jobs WHERE kind = 'classify'",
        "outline": "jobs WHERE kind = 'outline'",
        "certificate": "rolls WHERE certified < changes AND state = 'ended'",
        "export": "outbox",
    }
    return {kind: store.db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0] for kind, rows in counts.items()}
