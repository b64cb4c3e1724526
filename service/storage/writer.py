"""Writes a running roll to the store. It is the keeper's, so it does little and never waits long."""

import json
import sqlite3
import time
from dataclasses import asdict
from typing import Self

import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.images import encode_image
from weftscan.errors import InputError
from weftscan.service.grading.roll import LINE, Entry, State, StyleFacts
from weftscan.service.grading.rules import METRIC, Rules
from weftscan.service.model import Box, Gap, GapCause, Picture, Progress
from weftscan.service.storage.near_misses import put_near_misses
from weftscan.service.storage.overview import OverviewCutter
from weftscan.service.storage.reserve import release_reserve
from weftscan.service.storage.store import Store, storable
from weftscan.service.storage.width_log import WidthLog

MOST_WAITING = 2000  # defects kept in memory while the disk refuses them; gaps likewise
WAIT_MS = 200  # for another writer, before the keeper carries on and tries again later
RETRY_S = 0.5

PUT_DEFECT = """
    INSERT INTO defects (roll, number, x, line, width, lines, peak_x, peak_line, score, detectors, plain_name,
                         left_px, right_px, growing, file, harmless)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET
        (x, line, width, lines, peak_x, peak_line, score, detectors, plain_name, left_px, right_px, growing, file)
        = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15), guess = NULL, confidence = NULL, harmless = ?16,
        -- A person who dismissed a speck has not dismissed the line that it then grew into.
        review = iif(review = 'dismissed' AND max(?5, ?6) > max(width, lines), NULL, review)"""
ADD_JOB = "INSERT OR IGNORE INTO jobs SELECT ?, roll, number FROM pictures WHERE roll = ? AND number = ?"


def put_entry(db: sqlite3.Connection, roll_id: int, entry: Entry) -> None:
    """Store the machine's part of an entry."""
    box = entry.box
    place = map(int, (box.x, box.line, box.width, box.lines, entry.peak_x, entry.peak_line))
    found = float(entry.score), ",".join(entry.detectors), entry.plain_name, *map(int, entry.edges)
    rest = bool(entry.growing), storable(entry.file), bool(entry.harmless)
    db.execute(PUT_DEFECT, (roll_id, entry.number, *place, *found, *rest))


class RollWriter:
    """Takes the progress of one joiner, in the source's own lines. Make one with `start` or `resume`."""

    def __init__(self, store: Store, roll_id: int, first_line: int | None = None) -> None:
        self.roll_id = roll_id
        self.failing = False
        self._store = store
        row, self._style = store.row(roll_id), store.roll(roll_id, entries=False).style
        last_gap = store.db.execute("SELECT max(number) FROM gaps WHERE roll = ?", (roll_id,)).fetchone()[0]
        self._width_log = WidthLog(self._style.scale, first_line, row["lines"], last_gap or 0)
        self._width_log.width_px = row["width_px"]
        self._earlier_defects: int = row["last_defect"]
        self._entries: dict[int, Entry] = {}  # these and their pictures go by the joiner's numbers
        self._pictures: dict[int, Picture] = {}
        self._absorbed: set[int] = set()
        self._near: list[Entry] = []
        self._overview = OverviewCutter()
        self._tried = 0.0
        store.db.execute(f"PRAGMA busy_timeout = {WAIT_MS}")

    @classmethod
    def start(
        cls,
        store: Store,
        style: StyleFacts,
        number: str = "",
        lot: str = "",
        rules: Rules = METRIC,
        source: str = LINE,
        first_line: int | None = None,
    ) -> Self:
        """Open a new roll at `first_line`, or with the first band. Without a number it is given one."""
        facts = storable(style.name), style.version, json.dumps(asdict(style)), style.scale.mm_per_line
        with store.transaction():
            (roll_id,) = store.db.execute(
                """INSERT INTO rolls (number, run, lot, source, style, style_version, style_facts, mm_per_line, rules,
                started) VALUES ('', 0, '', ?, ?, ?, ?, ?, ?, ?) RETURNING id""",
                (storable(source), *facts, json.dumps(asdict(rules)), time.time()),
            ).fetchall()[0]
            store.rename(roll_id, number, lot)
        return cls(store, roll_id, first_line)

    @classmethod
    def resume(cls, store: Store, roll_id: int, cause: str) -> Self:
        """Carry on where the record ends, after a gap of unknown length. The next band may have any line number."""
        if store.header(roll_id).state == "ended":
            raise InputError(f"the roll with id {roll_id} has ended")
        writer = cls(store, roll_id)
        width_log = writer._width_log
        width_log.add_gap(Gap(Box(0, width_log.lines, width_log.width_px, 0), cause, length_known=False))
        writer._write("open")
        return writer

    @property
    def lines(self) -> int:
        return self._width_log.lines

    def stored_number(self, joiner_number: int) -> int:
        return joiner_number + self._earlier_defects

    def stage(self, progress: Progress, overview: NDArray[np.uint8] | None = None) -> None:
        """Take a band into the next commit."""
        band, width_log = progress.band, self._width_log
        width_log.add(band)
        progress.update(
            self._entries, lambda defect: Entry.of(defect, width_log.origin, self.stored_number(defect.number))
        )
        progress.update(
            self._pictures, lambda defect: (not self.failing and defect.picture) or self._pictures.get(defect.number)
        )
        self._absorbed.update(map(self.stored_number, progress.absorbed))
        if not self.failing:
            self._near += (Entry.of(miss, width_log.origin, 0) for miss in progress.near)
        if overview is not None and not self.failing:
            self._overview.add(band.first_line - width_log.origin, band.lines, overview)

    def commit(self) -> list[Entry]:
        """Store what is staged and return its defects, which may then be announced.

        A disk that refuses sets `failing`. The backlog is tried again on later calls, and what outgrows it is a gap.
        """
        if not self.failing or time.monotonic() - self._tried >= RETRY_S:
            try:
                return self._write()
            except sqlite3.OperationalError:
                self.failing, self._tried = True, time.monotonic()
        self._shed()
        return []

    def suspend(self) -> list[Entry]:
        """Store the rest and leave the roll to be resumed. Raises sqlite3.Error if it cannot."""
        return self._write("suspended")

    def end(self) -> list[Entry]:
        """Store the rest and end the roll. Raises sqlite3.Error if it cannot, and the roll stays open."""
        return self._write("ended")

    def _shed(self) -> None:
        width_log = self._width_log
        if max(len(self._entries), len(self._absorbed), len(width_log.gaps)) > MOST_WAITING:
            lost = [gap.box for gap in width_log.gaps.values()] + [entry.box for entry in self._entries.values()]
            line = min((box.line for box in lost), default=width_log.lines)
            known = all(gap.length_known for gap in width_log.gaps.values())
            width_log.gaps.clear()
            width_log.add_gap(Gap(Box(0, line, width_log.width_px, width_log.lines - line), GapCause.NOT_STORED, known))
            self._entries.clear()
            self._absorbed.clear()
            self._pictures.clear()

    def _write(self, state: State | None = None) -> list[Entry]:
        self._tried = time.monotonic()
        if state:
            self._overview.cut()
        try:
            self._transact(state)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
                raise
            # The record matters more than its pictures, and this is what the reserve is kept for.
            if not release_reserve(self._store.data):
                self._pictures.clear()
                self._overview.parts.clear()
            self._transact(state)
        stored = list(self._entries.values())
        width_log = self._width_log
        for staged in (self._entries, self._pictures, self._absorbed, width_log.stretches, width_log.gaps):
            staged.clear()
        self._overview.parts.clear()
        self._near.clear()
        self.failing = False
        return stored

    def _transact(self, state: State | None) -> None:
        db, roll_id, width_log = self._store.db, self.roll_id, self._width_log
        pictures = [
            (
                roll_id,
                self.stored_number(number),
                int(picture.x),
                int(picture.line - width_log.origin),
                encode_image(picture.pixels),
            )
            for number, picture in self._pictures.items()
        ]
        # What is announced must survive a power cut. Clean cloth need not: the roll resumes with a gap anyway.
        db.execute(f"PRAGMA synchronous = {'FULL' if state or self._entries else 'NORMAL'}")
        with self._store.transaction():
            for entry in self._entries.values():
                put_entry(db, roll_id, entry)
            db.executemany("INSERT OR REPLACE INTO pictures VALUES (NULL, ?, ?, ?, ?, ?)", pictures)
            db.executemany("DELETE FROM defects WHERE roll = ? AND number = ?", [(roll_id, n) for n in self._absorbed])
            finished = [entry.number for entry in self._entries.values() if not entry.growing]
            if state:
                # What was cut short was never seen whole, so nothing excuses it.
                query = "UPDATE defects SET growing = 0, harmless = 0 WHERE roll = ? AND growing RETURNING number"
                finished += [number for (number,) in db.execute(query, (roll_id,))]
                query = "UPDATE rolls SET state = ?1, ended = iif(?1 = 'ended', ?2, NULL) WHERE id = ?3"
                db.execute(query, (state, time.time(), roll_id))
            kinds = ("outline", "classify") if self._style.classifier else ("outline",)
            db.executemany(ADD_JOB, [(kind, roll_id, number) for kind in kinds for number in finished])
            self._put_cloth()
            put_near_misses(db, roll_id, self._near)
            db.execute(
                """UPDATE rolls SET lines = ?, width_px = ?, last_defect = max(last_defect, ?), changes = changes + 1
                WHERE id = ?""",
                (
                    int(width_log.lines),
                    int(width_log.width_px),
                    self.stored_number(max(self._entries, default=0)),
                    roll_id,
                ),
            )

    def _put_cloth(self) -> None:
        db, roll_id = self._store.db, self.roll_id
        for part in self._width_log.stretches.values():
            values = roll_id, int(part.line), int(part.lines), part.kind, float(part.left), float(part.right)
            db.execute(
                "INSERT OR REPLACE INTO stretches VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (*values, part.left_selvedge, part.right_selvedge),
            )
        for number, gap in self._width_log.gaps.items():
            box = map(int, (gap.box.x, gap.box.line, gap.box.width, gap.box.lines))
            query = "INSERT OR REPLACE INTO gaps VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
            db.execute(query, (roll_id, number, *box, gap.cause, bool(gap.length_known)))
        parts = [(roll_id, *part) for part in self._overview.parts]
        db.executemany("INSERT OR REPLACE INTO overviews VALUES (?, ?, ?, ?)", parts)
