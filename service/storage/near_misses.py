"""What a roll's record would have been with another sensitivity.

The entries and the near misses together are what the lowest allowed threshold would list. The result is an estimate:
at another threshold, faint pieces of one yarn may be joined differently.
"""

import sqlite3
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace

from weftscan.service.grading.roll import Entry, Roll
from weftscan.service.model import Box
from weftscan.service.storage.store import Store
from weftscan.service.styles.style import is_large_enough

MOST_GAINED = 5000


@dataclass(frozen=True)
class Outcome:
    roll: Roll
    gained: list[Entry]  # highest score first
    lost: list[Entry]
    complete: bool


def put_near_misses(db: sqlite3.Connection, roll_id: int, misses: Iterable[Entry]) -> None:
    rows = ((roll_id, float(miss.score), *map(int, astuple(miss.box)), miss.plain_name) for miss in misses)
    db.executemany("INSERT OR IGNORE INTO near_misses VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def try_settings(store: Store, roll_id: int, sensitivity: float, least_mm: float) -> Outcome:
    """Reviews stand: a dismissed entry still does not count, and one that a person added stays."""
    query = """SELECT x, line, width, lines, score, plain_name FROM near_misses
        WHERE roll = ? AND score >= ? AND max(width * ?, lines * ?) >= ? ORDER BY score DESC LIMIT ?"""
    with store.transaction(write=False):
        roll, kept = store.roll(roll_id), store.row(roll_id)["pictures_kept"]
        scale = roll.style.scale
        values = roll_id, 1 / sensitivity, scale.mm_per_px, scale.mm_per_line, least_mm, MOST_GAINED + 1
        rows = store.db.execute(query, values).fetchall()
    gained = [Entry(0, Box(*row[:4]), row[0], row[1], row[4], (), row[5], (0, 0)) for row in rows[:MOST_GAINED]]
    staying: list[Entry] = []
    lost: list[Entry] = []
    for entry in roll.entries:
        large = is_large_enough(entry.box, scale, least_mm, "holes" in entry.detectors)
        stays = entry.added or (entry.score >= 1 / sensitivity and large)
        (staying if stays else lost).append(entry)
    entries = sorted([*staying, *gained], key=lambda entry: entry.box.line)
    return Outcome(replace(roll, entries=tuple(entries)), gained, lost, bool(kept) and len(rows) <= MOST_GAINED)
