"""A roll's measurements in the database."""

import sqlite3
from collections.abc import Iterable
from dataclasses import astuple

from weftscan.service.model import Metre

COLUMNS = """start_m, length_m, width_mm, shade_left, shade_middle, shade_right, lamp, shade_graded, barre_percent,
    skew_percent, bow_percent, picks_per_cm, ends_per_cm"""


def put_metres(db: sqlite3.Connection, roll_id: int, metres: Iterable[Metre]) -> None:
    rows = [
        (roll_id, start_m, length_m, width_mm, *(shade or [None] * 3), *rest)
        for start_m, length_m, width_mm, shade, *rest in map(astuple, metres)
    ]
    db.executemany(f"INSERT OR REPLACE INTO metres (roll, {COLUMNS}) VALUES (?{', ?' * 13})", rows)


def stored_metres(db: sqlite3.Connection, roll_id: int) -> tuple[Metre, ...]:
    rows = db.execute(f"SELECT {COLUMNS} FROM metres WHERE roll = ? ORDER BY 1", (roll_id,))
    return tuple(
        Metre(start_m, length_m, width_mm, left and (left, middle, right), lamp, bool(graded), *rest)
        for start_m, length_m, width_mm, left, middle, right, lamp, graded, *rest in rows
    )
