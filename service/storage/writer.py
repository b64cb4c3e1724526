"""Writes a running roll to the store. It is the keeper's, so it does little and never waits long."""

import sqlite3
import time
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.images import encode_image
from weftscan.errors import InputError
from weftscan.service.grading.roll import Entry, State, StyleFacts
from weftscan.service.model import Box, Gap, GapCause, Metre, Picture, Progress
from weftscan.service.storage.database import is_out_of_room
from weftscan.service.storage.metre_log import MetreLog
from weftscan.service.storage.metres import put_metres
from weftscan.service.storage.near_misses import put_near_misses
from weftscan.service.storage.overview import OverviewCutter
from weftscan.service.storage.record_rows import put_entry, put_gap, put_stretch
from weftscan.service.storage.reserve import release_reserve
from weftscan.service.storage.roll_row import RollRow
from weftscan.service.storage.store import Store
from weftscan.service.storage.width_log import WidthLog

MOST_WAITING = 2000  # defects kept in memory while the disk refuses them; gaps and near misses likewise
MOST_PICTURE_BYTES = 32 << 20  # of pictures and overviews that wait with them
WAIT_S = 0.2  # for another writer, before the keeper carries on and tries again later

ADD_JOB = "INSERT OR IGNORE INTO jobs SELECT ?, roll, number FROM pictures WHERE roll = ? AND number = ?"


class RollWriter:
    """Takes the progress of one joiner, in the source's own lines, and holds it until the store takes it.

    The roll begins at `first_line`, or with the first band. A roll that goes on has the counts of its record so far.
    """

    def __init__(
        self,
        store: Store,
        row: RollRow,
        first_line: int | None = None,
        *,
        lines: int = 0,
        last_gap: int = 0,
        last_defect: int = 0,
    ) -> None:
        self.row = row
        self.recording = ""  # the folder of raw strips that is yet to be tied to the roll
        self._store = store
        self._width_log = WidthLog(row.style.scale, first_line, lines, last_gap)
        self._metre_log = MetreLog(row.style.scale)
        self._earlier_defects = self._last_defect = last_defect
        self._entries: dict[int, Entry] = {}  # these and their pictures go by the joiner's numbers
        self._pictures: dict[int, tuple[int, int, bytes]] = {}
        self._absorbed: set[int] = set()
        self._near: list[Entry] = []
        self._overview = OverviewCutter()
        self._state: State | None = None  # that the next commit gives the roll
        self._ended: float | None = None
        self._room_for_pictures = True

    @classmethod
    def start(cls, store: Store, style: StyleFacts, *details: Any, **named: Any) -> Self:
        """Open a new roll now. The arguments are those of `RollRow`."""
        writer = cls(store, RollRow(style, *details, **named))
        writer.commit()
        return writer

    @classmethod
    def resume(cls, store: Store, roll_id: int, cause: str, stood_at: int | None = None) -> Self:
        """Carry on where the stored record ends. The next band may have any line.

        A gap of unknown length comes first, unless the record ends at the line that the cloth `stood_at` meanwhile.
        """
        row, style = store.row(roll_id), store.roll(roll_id, entries=False).style
        if row["state"] == "ended":
            raise InputError(f"the roll with id {roll_id} has ended")
        (last_gap,) = store.db.execute("SELECT max(number) FROM gaps WHERE roll = ?", (roll_id,)).fetchone()
        counts = {"lines": row["lines"], "last_gap": last_gap or 0, "last_defect": row["last_defect"]}
        writer = cls(store, RollRow(style, row["number"], id=roll_id), **counts)
        writer._reopen(cause, row["width_px"], stood_at)
        return writer

    def successor(self, cause: str, stood_at: int | None = None) -> Self:
        """As `resume`, from where this writer ends. It must not commit before this one has stored all."""
        width_log = self._width_log
        counts = {"lines": width_log.lines, "last_gap": width_log.last_gap, "last_defect": self._last_defect}
        writer = type(self)(self._store, self.row, **counts)
        writer._reopen(cause, width_log.width_px, stood_at)
        return writer

    @property
    def roll_id(self) -> int:
        """Known once something has been written."""
        assert self.row.id is not None
        return self.row.id

    @property
    def lines(self) -> int:
        return self._width_log.lines

    @property
    def metre(self) -> Metre | None:
        """The last whole one that this writer has staged."""
        return self._metre_log.newest

    def stored_number(self, joiner_number: int) -> int:
        return joiner_number + self._earlier_defects

    def mark_unknown(self, cause: str) -> None:
        """Stage a gap of unknown length where the record ends."""
        width_log = self._width_log
        width_log.add_gap(Gap(Box(0, width_log.lines, width_log.width_px, 0), cause, length_known=False))

    def stage(self, progress: Progress, overview: NDArray[np.uint8] | None = None) -> None:
        """Take a band into the next commit."""
        band, width_log = progress.band, self._width_log
        width_log.add(band)
        self._metre_log.add(progress, width_log.origin)
        progress.update(
            self._entries, lambda defect: Entry.of(defect, width_log.origin, self.stored_number(defect.number))
        )
        progress.update(
            self._pictures, lambda defect: self._packed(defect.picture) or self._pictures.get(defect.number)
        )
        self._last_defect = max([self._last_defect, *(self.stored_number(each.number) for each in progress.defects)])
        self._absorbed.update(map(self.stored_number, progress.absorbed))
        if len(self._near) < MOST_WAITING:
            self._near += (Entry.of(miss, width_log.origin, 0) for miss in progress.near)
        if overview is not None and self._room_for_pictures:
            self._overview.add(band.first_line - width_log.origin, band.lines, overview)

    def stage_overview(self) -> None:
        """Have the next commit store the overview up to here, though its part is not yet full."""
        self._overview.cut()

    def stage_end(self, suspend: bool = False) -> None:
        """Have the next commit end the roll as of now, or leave it to be resumed."""
        self._state, self._ended = ("suspended", None) if suspend else ("ended", time.time())
        self._overview.cut()
        self._metre_log.metres += self._metre_log.unfinished(self.lines)

    def end(self) -> list[Entry]:
        """Store the rest and end the roll. Raises sqlite3.Error if it cannot, and the roll stays open."""
        self.stage_end()
        return self.commit()

    def commit(self, wait_s: float = WAIT_S) -> list[Entry]:
        """Store what is staged and return its defects, which may then be announced.

        Raises sqlite3.Error if the store refuses, and it all stays staged.
        """
        self._store.db.execute(f"PRAGMA busy_timeout = {round(1000 * wait_s)}")
        try:
            self._transact(with_pictures=True)
        except sqlite3.Error as error:
            if not is_out_of_room(error):
                raise
            # The record matters more than its pictures, and this is what the reserve is kept for.
            self._transact(with_pictures=release_reserve(self._store.data))
        stored, width_log = list(self._entries.values()), self._width_log
        for staged in (self._entries, self._absorbed, self._near, width_log.stretches, width_log.gaps):
            staged.clear()
        self._metre_log.metres.clear()
        self.drop_pictures()
        self.recording, self._state, self._room_for_pictures = "", None, True
        return stored

    def drop_pictures(self) -> None:
        self._pictures.clear()
        self._overview.parts.clear()

    def shed(self) -> None:
        """Turn what outgrows the memory for it into a gap. Call it whenever a commit is refused or put off."""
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
        held = sum(len(content) for *_, content in (*self._pictures.values(), *self._overview.parts))
        self._room_for_pictures = held < MOST_PICTURE_BYTES

    def _reopen(self, cause: str, width_px: int, stood_at: int | None) -> None:
        self._width_log.width_px, self._state = width_px, "open"
        if stood_at != self.lines:
            self.mark_unknown(cause)

    def _packed(self, picture: Picture | None) -> tuple[int, int, bytes] | None:
        if picture is None or not self._room_for_pictures:
            return None
        return int(picture.x), int(picture.line - self._width_log.origin), encode_image(picture.pixels)

    def _transact(self, with_pictures: bool) -> None:
        store, db, width_log = self._store, self._store.db, self._width_log
        # What is announced must survive a power cut. Clean cloth need not: a record that lacks some resumes with a gap.
        announced = self._state or self._entries or self.row.id is None
        db.execute(f"PRAGMA synchronous = {'FULL' if announced else 'NORMAL'}")
        with store.transaction():
            roll_id = self.row.id or self.row.insert(store)
            if self.recording:
                store.attach_recording(roll_id, self.recording)
            finished = self._finish_growing(roll_id) if self._state == "open" else []
            for entry in self._entries.values():
                put_entry(db, roll_id, entry)
            if with_pictures:
                self._put_pictures(roll_id)
            db.executemany("DELETE FROM defects WHERE roll = ? AND number = ?", [(roll_id, n) for n in self._absorbed])
            finished += [entry.number for entry in self._entries.values() if not entry.growing]
            if self._state in ("suspended", "ended"):
                finished += self._finish_growing(roll_id)
            kinds = ("outline", "classify") if self.row.style.classifier else ("outline",)
            db.executemany(ADD_JOB, [(kind, roll_id, number) for kind in kinds for number in finished])
            self._put_cloth(roll_id)
            put_metres(db, roll_id, self._metre_log.metres)
            put_near_misses(db, roll_id, self._near)
            db.execute(
                """UPDATE rolls SET lines = ?, width_px = ?, last_defect = ?, state = coalesce(?, state), ended = ?,
                changes = changes + 1 WHERE id = ?""",
                (int(width_log.lines), int(width_log.width_px), self._last_defect, self._state, self._ended, roll_id),
            )
        self.row.id = roll_id

    def _finish_growing(self, roll_id: int) -> list[int]:
        """What was cut short was never seen whole, so nothing excuses it."""
        query = "UPDATE defects SET growing = 0, harmless = 0 WHERE roll = ? AND growing RETURNING number"
        return [number for (number,) in self._store.db.execute(query, (roll_id,))]

    def _put_pictures(self, roll_id: int) -> None:
        db = self._store.db
        pictures = [(roll_id, self.stored_number(number), *picture) for number, picture in self._pictures.items()]
        db.executemany("INSERT OR REPLACE INTO pictures VALUES (NULL, ?, ?, ?, ?, ?)", pictures)
        parts = [(roll_id, *part) for part in self._overview.parts]
        db.executemany("INSERT OR REPLACE INTO overviews VALUES (?, ?, ?, ?)", parts)

    def _put_cloth(self, roll_id: int) -> None:
        db = self._store.db
        for part in self._width_log.stretches.values():
            put_stretch(db, roll_id, part)
        for number, gap in self._width_log.gaps.items():
            put_gap(db, roll_id, number, gap)
