"""The reviews to which a roll owes its grade."""

from dataclasses import replace

from weftscan.service.grading.grade import Grade, grade_roll
from weftscan.service.grading.marks import excuse, mark_of, weight
from weftscan.service.grading.roll import Entry, Roll

RANKS = {"first": 2, "second": 1}


def _unreviewed(entry: Entry) -> Entry:
    return replace(entry, review=None, reviewed_name=None)


def _is_lenient(entry: Entry, roll: Roll) -> bool:
    """Whether its review made less of it than the machine did. A seam has rules of its own, so it is never more."""
    if not entry.review or entry.added or not (before := _unreviewed(entry)).counts or excuse(before, roll):
        return False
    new, old = mark_of(entry, roll), mark_of(before, roll)
    return not entry.counts or new.is_seam != old.is_seam or weight(new, roll.rules) < weight(old, roll.rules)


def find_overrides(roll: Roll, grade: Grade) -> list[Entry]:
    """All that were dismissed or put in a milder class, if without that the roll would be of a lower quality."""
    if grade.quality not in RANKS or not (lenient := [entry for entry in roll.entries if _is_lenient(entry, roll)]):
        return []
    numbers = {entry.number for entry in lenient}
    entries = tuple(_unreviewed(entry) if entry.number in numbers else entry for entry in roll.entries)
    without = grade_roll(replace(roll, entries=entries))
    return lenient if RANKS.get(without.quality or "", 0) < RANKS[grade.quality] else []
