"""Decisions that a person answers for by name: closing a gap, and the reviews to which a roll owes its grade."""

import time
from collections.abc import Sequence
from dataclasses import astuple

from weftscan.errors import Conflict, InputError
from weftscan.service.grading.grade import grade_roll
from weftscan.service.grading.overrides import find_overrides
from weftscan.service.grading.roll import Closed, Closure, Roll
from weftscan.service.model import Gap
from weftscan.service.storage.record_rows import put_closure
from weftscan.service.storage.store import GAP, NotFound, Store, storable

MOST_TEXT = 200
SAME_M = 0.001


def _checked(text: str, what: str) -> str:
    if len(text := " ".join(storable(text).split())) > MOST_TEXT:
        raise InputError(f"the {what} must be at most {MOST_TEXT} characters")
    return text


def _signature(name: str) -> str:
    if not (name := _checked(name, "name")):
        raise InputError("give the name of the person who answers for this; it goes on the certificate")
    return name


def _numbered(roll: Roll, number: int, seen_end_m: float | None) -> Gap:
    if not 1 <= number <= len(roll.gaps):
        raise NotFound(f"roll {roll.number} has no gap {number}")
    gap = roll.gaps[number - 1]
    if seen_end_m is not None and abs(roll.metres(gap.box.end_line) - seen_end_m) > SAME_M:
        raise Conflict(f"gap {number} has changed since it was shown")
    return gap


def close_gaps(
    store: Store,
    roll_id: int,
    numbers: Sequence[int],
    closed: Closed | None,
    name: str = "",
    note: str = "",
    seen_ends_m: Sequence[float] | None = None,
) -> None:
    """Close gaps, or with None open them again. They are numbered from 1 along the roll. A repeat changes nothing."""
    name, note = _signature(name) if closed else "", _checked(note, "note")
    if seen_ends_m is not None and len(seen_ends_m) != len(numbers):
        raise InputError("give the end of each gap as it was seen, or of none")
    with store.transaction():
        roll = store.roll(roll_id, entries=False)
        for index, number in enumerate(numbers):
            gap = _numbered(roll, number, seen_ends_m[index] if seen_ends_m else None)
            old = roll.closures.get(gap)
            if closed and not (old and (old.closed, old.name, old.note) == (closed, name, note)):
                put_closure(store.db, roll_id, gap, Closure(closed, name, time.time(), note))
                store.touch(roll_id)
            elif old and not closed:
                key = roll_id, *astuple(gap.box), gap.cause, gap.length_known
                store.db.execute(f"DELETE FROM closures WHERE (roll, {GAP}) = (?, ?, ?, ?, ?, ?, ?)", key)
                store.touch(roll_id)
    store.regrade(roll_id)


def sign_overrides(store: Store, roll_id: int, name: str) -> None:
    """Put a name to those of the deciding reviews that have none, as on a console with no logins."""
    name, roll = _signature(name), store.roll(roll_id)
    keys = [(name, roll_id, each.number, each.reviewed) for each in find_overrides(roll, grade_roll(roll))]
    with store.transaction():
        query = "UPDATE defects SET reviewer = ? WHERE roll = ? AND number = ? AND reviewed IS ? AND reviewer = ''"
        if store.db.executemany(query, keys).rowcount > 0:
            store.touch(roll_id)
    store.regrade(roll_id)
