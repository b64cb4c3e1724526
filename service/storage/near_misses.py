"""What a roll's record would have been with another sensitivity.

The entries and the near misses together are what the lowest allowed threshold would list. The result is an estimate:
at another threshold, faint pieces of one yarn may be joined differently.
"""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import astuple, dataclass, replace
from itertools import islice

from weftscan.drivers.source import Scale
from weftscan.service.grading.roll import Entry, Roll
from weftscan.service.model import Box, DefectKind
from weftscan.service.storage.store import Store
from weftscan.service.styles.style import is_large_enough

MOST_GAINED = 5000


@dataclass(frozen=True)
class Outcome:
    as_it_ran: Roll
    roll: Roll
    gained: list[Entry]  # highest score first
    lost: list[Entry]
    complete: bool


def put_near_misses(db: sqlite3.Connection, roll_id: int, misses: Iterable[Entry]) -> None:
    rows = ((roll_id, float(miss.score), *map(int, astuple(miss.box)), miss.plain_name) for miss in misses)
    db.executemany("INSERT OR IGNORE INTO near_misses VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def try_settings(store: Store, roll_id: int, sensitivity: float, least_mm: float, ran_least_mm: float = 0) -> Outcome:
    """Reviews stand: a dismissed entry still does not count, and one that a person added stays.

    Only a setting that is stricter than the roll's own loses an entry, whichever release's rules listed it.
    """
    query = """SELECT x, line, width, lines, score, plain_name FROM near_misses
        WHERE roll = ? AND score >= ? ORDER BY score DESC"""
    with store.transaction(write=False), closing(store.db.execute(query, (roll_id, 1 / sensitivity))) as rows:
        roll, kept = store.roll(roll_id), store.row(roll_id)["pictures_kept"]
        scale, ran_sensitivity = roll.style.scale, roll.style.sensitivity
        misses = (Entry(0, Box(*row[:4]), row[0], row[1], row[4], (), row[5], (0, 0)) for row in rows)
        large = (miss for miss in misses if _is_large_enough(miss, scale, least_mm))
        laxer = sensitivity > ran_sensitivity or least_mm < ran_least_mm
        gained = list(islice(large, MOST_GAINED + 1)) if laxer else []
    complete, gained = not laxer or (bool(kept) and len(gained) <= MOST_GAINED), gained[:MOST_GAINED]
    staying: list[Entry] = []
    lost: list[Entry] = []
    for entry in roll.entries:
        too_faint = sensitivity < ran_sensitivity and entry.score < 1 / sensitivity
        too_small = least_mm > ran_least_mm and not _is_large_enough(entry, scale, least_mm)
        (lost if (too_faint or too_small) and not entry.added else staying).append(entry)
    entries = sorted([*staying, *gained], key=lambda entry: entry.box.line)
    return Outcome(roll, replace(roll, entries=tuple(entries)), gained, lost, complete)


def _is_large_enough(entry: Entry, scale: Scale, least_mm: float) -> bool:
    return is_large_enough(entry.box, scale, least_mm, entry.plain_name == DefectKind.HOLE)
