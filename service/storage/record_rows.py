"""Stores the parts of a roll's record, each as one row."""

import sqlite3
from dataclasses import astuple

from weftscan.service.grading.roll import Closure, Entry, Stretch
from weftscan.service.model import Gap
from weftscan.service.storage.store import storable

PUT_DEFECT = """
    INSERT INTO defects (roll, number, x, line, width, lines, peak_x, peak_line, score, detectors, plain_name,
                         left_px, right_px, growing, file, harmless)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET
        (x, line, width, lines, peak_x, peak_line, score, detectors, plain_name, left_px, right_px, growing, file)
        = (?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15), guess = NULL, confidence = NULL, harmless = ?16,
        -- A person who dismissed a speck has not dismissed the line that it then grew into.
        review = iif(review = 'dismissed' AND max(?5, ?6) > max(width, lines), NULL, review)"""


def put_entry(db: sqlite3.Connection, roll_id: int, entry: Entry) -> None:
    """Store the machine's part of an entry."""
    box = entry.box
    place = map(int, (box.x, box.line, box.width, box.lines, entry.peak_x, entry.peak_line))
    found = float(entry.score), ",".join(entry.detectors), entry.plain_name, *map(int, entry.edges)
    rest = bool(entry.growing), storable(entry.file), bool(entry.harmless)
    db.execute(PUT_DEFECT, (roll_id, entry.number, *place, *found, *rest))


def put_stretch(db: sqlite3.Connection, roll_id: int, part: Stretch) -> None:
    values = roll_id, int(part.line), int(part.lines), part.kind, float(part.left), float(part.right)
    query = "INSERT OR REPLACE INTO stretches VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    db.execute(query, (*values, part.left_selvedge, part.right_selvedge))


def put_gap(db: sqlite3.Connection, roll_id: int, number: int, gap: Gap) -> None:
    box = map(int, (gap.box.x, gap.box.line, gap.box.width, gap.box.lines))
    query = "INSERT OR REPLACE INTO gaps VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    db.execute(query, (roll_id, number, *box, gap.cause, bool(gap.length_known)))


def put_closure(db: sqlite3.Connection, roll_id: int, gap: Gap, closure: Closure) -> None:
    values = roll_id, *astuple(gap.box), gap.cause, gap.length_known, *astuple(closure)
    db.execute("INSERT OR REPLACE INTO closures VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", values)
