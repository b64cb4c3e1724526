"""A person's verdicts. They are kept beside the machine's, and the grade follows them."""

import time
from dataclasses import dataclass, replace

from weftscan.errors import Conflict, InputError
from weftscan.service.classify.names import LONGEST_FOLDER_BYTES, folded, folder_of, names_a_defect
from weftscan.service.grading.roll import Entry, Review
from weftscan.service.model import Box
from weftscan.service.storage.class_list import ClassList
from weftscan.service.storage.missed import place_missed
from weftscan.service.storage.record_rows import put_entry
from weftscan.service.storage.store import Store, storable


@dataclass(frozen=True)
class Seen:
    """A defect as it was shown to the person who judges it."""

    review: Review | None
    name: str
    box: Box


def review(
    store: Store,
    roll_id: int,
    number: int,
    verdict: Review | None,
    name: str | None = None,
    reviewer: str = "",
    seen: Seen | None = None,
) -> Entry:
    """Confirm or dismiss a defect, or with None take a review back. A name puts it in another class.

    Taking back a defect that a person added removes it. Raises Conflict if the verdict was given on an outdated view.
    """
    with store.transaction():
        entry = store.entry(roll_id, number)
        judged = _judged(store, entry, verdict or ("confirmed" if name else None), name, storable(reviewer), seen)
        if judged != entry:
            if seen:
                _check_seen(entry, seen, judged.review)
            _put_review(store, roll_id, judged)
    store.regrade(roll_id)
    return judged


def _judged(
    store: Store, entry: Entry, verdict: Review | None, name: str | None, reviewer: str, seen: Seen | None
) -> Entry:
    if verdict is None:
        return replace(entry, review=None, reviewed_name=None, reviewer="")
    if name and name not in (entry.name, entry.machine_name):
        _check_class(name)
    if verdict == "confirmed":  # the class is fixed too, or the machine could change it under the person's name
        name = name or (seen.name if seen else entry.name)
    name = ClassList(store.db).spelling(storable(name)) if name else entry.reviewed_name
    return replace(entry, review=verdict, reviewed_name=name, reviewer=reviewer)


def _check_class(name: str) -> None:
    if not names_a_defect(name):
        raise InputError(f"{name!r} is not a class: say what the defect is, or dismiss it if it is none")
    if len(folder_of(storable(name)).encode()) > LONGEST_FOLDER_BYTES:
        raise InputError("the name of the class is too long")


def _check_seen(entry: Entry, seen: Seen, verdict: Review | None) -> None:
    if verdict == "dismissed" and max(entry.box.width, entry.box.lines) > max(seen.box.width, seen.box.lines):
        raise Conflict(f"defect {entry.label} has grown since it was shown, so it is not dismissed")
    if entry.review and (entry.review, folded(entry.name)) != (seen.review, folded(seen.name)):
        done = f"confirmed as {entry.name}" if entry.counts else "dismissed"
        raise Conflict(f"defect {entry.label} has just been {done} by {entry.reviewer or 'somebody else'}")
    if verdict and seen.review and not entry.review:
        raise Conflict(f"the review of defect {entry.label} has just been taken back")


def _put_review(store: Store, roll_id: int, entry: Entry) -> None:
    key = roll_id, entry.number
    if entry.added and entry.review is None:
        store.db.execute("DELETE FROM defects WHERE roll = ? AND number = ?", key)
    else:
        store.db.execute(
            "UPDATE defects SET (review, reviewed_name, reviewer, reviewed) = (?,?,?,?) WHERE roll = ? AND number = ?",
            (entry.review, entry.reviewed_name, entry.reviewer, entry.review and time.time(), *key),
        )
    store.touch(roll_id)


def outgrew_dismissal(store: Store, roll_id: int, number: int) -> bool:
    """Whether it was dismissed, and counts again because it went on growing."""
    query = "SELECT 1 FROM defects WHERE roll = ? AND number = ? AND review IS NULL AND reviewed IS NOT NULL"
    return store.one(query, roll_id, number) is not None


def add_defect(
    store: Store,
    roll_id: int,
    position_m: float,
    across_mm: float,
    length_mm: float,
    width_mm: float,
    name: str,
    reviewer: str = "",
) -> Entry:
    """Add a defect that the machine missed, by its start along the roll and its centre across the web.

    Adding the very same again gives the first.
    """
    _check_class(name)
    box, edges = place_missed(store, roll_id, position_m, across_mm, length_mm, width_mm)
    with store.transaction():
        name = ClassList(store.db).spelling(storable(name))
        for entry in store.entries(roll_id, from_line=box.line, to_line=box.end_line):
            if entry.added and entry.counts and (entry.box, entry.name) == (box, name):
                return entry
        query = "UPDATE rolls SET last_added = last_added - 1 WHERE id = ? RETURNING last_added"
        ((number,),) = store.db.execute(query, (roll_id,)).fetchall()
        centre = box.x + box.width // 2, box.line + box.lines // 2
        entry = Entry(number, box, *centre, 1.0, (), name, edges)
        put_entry(store.db, roll_id, entry)
        entry = _judged(store, entry, "confirmed", None, storable(reviewer), None)
        _put_review(store, roll_id, entry)
    store.regrade(roll_id)
    return entry
