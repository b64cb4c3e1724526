"""Accepted cut plans, and the pieces that they issue as rolls of their own."""

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import count

from weftscan.errors import Conflict
from weftscan.service.cutting.slicing import Slice
from weftscan.service.cutting.spans import Span
from weftscan.service.grading.grade import Grade
from weftscan.service.grading.roll import CUT, Roll
from weftscan.service.grading.rules import Rules
from weftscan.service.storage.metres import put_metres
from weftscan.service.storage.record_rows import put_closure, put_entry, put_gap, put_stretch
from weftscan.service.storage.roll_row import RollRow
from weftscan.service.storage.store import Standing, Store, storable

CLASSIFIED = "guess, confidence, review, reviewed_name, reviewer, reviewed, classifier"


@dataclass(frozen=True)
class NewPiece:
    place: int
    parts: Sequence[Span]
    record: Slice
    grade: Grade
    plan_faults: Sequence[str]


@dataclass(frozen=True)
class StoredPlan:
    id: int
    report: str
    accepted: float
    name: str
    standing: Standing
    pieces: dict[int, tuple[int, str]]  # by place: the id and the present number of each issued piece


@dataclass(frozen=True)
class CutFrom:
    """The roll that a piece was cut from, as it was numbered then."""

    id: int
    number: str
    run: int
    parts_m: list[list[float]]
    standing: Standing


def plan_in_force(store: Store, roll_id: int) -> StoredPlan | None:
    with store.transaction(write=False):
        store.row(roll_id)
        query = "SELECT id, report, accepted, name, standing FROM cut_plans WHERE roll = ? AND standing != 'withdrawn'"
        if (row := store.one(query, roll_id)) is None:
            return None
        query = "SELECT place, id, number FROM cut_pieces JOIN rolls ON id = piece WHERE plan = ?"
        pieces = {place: (piece, number) for place, piece, number in store.db.execute(query, (row["id"],))}
    return StoredPlan(**dict(row), pieces=pieces)


def planned_roll(store: Store, roll_id: int, plan_id: int) -> Roll:
    """Under the rules that the plan was made by. They may be in other units than the roll's own."""
    (rules,) = store.db.execute("SELECT rules FROM cut_plans WHERE id = ?", (plan_id,)).fetchone()
    return replace(store.roll(roll_id), rules=Rules.from_stored(json.loads(rules)))


def last_report(store: Store, roll_id: int) -> str | None:
    """Of the plan whose settings best suit a roll: its own, one of its order, or any in its units."""
    query = """SELECT cut_plans.id FROM rolls AS this, cut_plans JOIN rolls AS other ON other.id = roll
        WHERE this.id = ? AND json_extract(other.rules, '$.units') = json_extract(this.rules, '$.units')
        ORDER BY roll = this.id DESC, other."order" = this."order" DESC, cut_plans.id DESC"""
    row = store.one(query, roll_id)
    return str(store.db.execute("SELECT report FROM cut_plans WHERE id = ?", (row[0],)).fetchone()[0]) if row else None


def cut_from(store: Store, roll_id: int) -> CutFrom | None:
    query = "SELECT roll, number, run, parts, standing FROM cut_pieces JOIN cut_plans ON id = plan WHERE piece = ?"
    row = store.one(query, roll_id)
    return CutFrom(row["roll"], row["number"], row["run"], json.loads(row["parts"]), row["standing"]) if row else None


def withdraw(store: Store, roll_id: int) -> None:
    """The pieces stay in the history, since certificates never change, and say that they are withdrawn."""
    store.row(roll_id)
    query = "UPDATE cut_plans SET standing = 'withdrawn' WHERE roll = ? AND standing != 'withdrawn'"
    store.db.execute(query, (roll_id,))


def accept(store: Store, roll: Roll, changes: int, report: str, pieces: Sequence[NewPiece], name: str) -> None:
    """Issue all the pieces or none, in place of any earlier plan's. Accepting the same plan again changes nothing.

    `roll` has the rules, and `changes` names the edit, that was planned. Raises Conflict if there has been another.
    """
    with store.transaction():
        if store.row(roll.id)["changes"] != changes:
            raise Conflict(f"roll {roll.number} has changed since this plan was made; plan it again")
        if (old := plan_in_force(store, roll.id)) and (old.standing, old.report) == ("current", report):
            return
        if old:
            _refuse_to_lose_reviews(store, old)
        kept, free = _numbers_by_parts(store, old.id, roll.number) if old else {}, _free_numbers(store, roll.number)
        withdraw(store, roll.id)
        values = roll.id, roll.number, roll.run, report, json.dumps(asdict(roll.rules)), time.time(), storable(name)
        query = "INSERT INTO cut_plans (roll, number, run, report, rules, accepted, name) VALUES (?, ?, ?, ?, ?, ?, ?)"
        plan_id = store.db.execute(query, values).lastrowid
        store.db.execute("UPDATE rolls SET replaced = 1 WHERE id = ?", (roll.id,))
        for piece in pieces:
            parts = json.dumps([[round(roll.metres(line), 4) for line in part] for part in piece.parts])
            piece_id = _insert(store, roll.id, piece, kept.get(parts) or next(free))
            query = "INSERT INTO cut_pieces VALUES (?, ?, ?, ?, ?)"
            store.db.execute(query, (piece_id, plan_id, piece.place, parts, json.dumps(piece.plan_faults)))


def _refuse_to_lose_reviews(store: Store, plan: StoredPlan) -> None:
    query = """SELECT rolls.number FROM cut_pieces JOIN rolls ON id = piece JOIN defects ON roll = piece
        WHERE plan = ? AND review = 'confirmed' AND reviewed > ?"""
    if row := store.one(query, plan.id, plan.accepted):
        raise Conflict(
            f"a defect was added or confirmed in piece {row['number']}, and a new plan knows only the whole roll; "
            "do the same in the whole roll, and withdraw the old plan first"
        )


def _numbers_by_parts(store: Store, plan_id: int, whole_number: str) -> dict[str, str]:
    """The very same cloth keeps its number, as the next run, unless its roll has been renamed."""
    query = """SELECT parts, rolls.number FROM cut_pieces JOIN cut_plans ON cut_plans.id = plan
        JOIN rolls ON rolls.id = piece WHERE plan = ? AND cut_plans.number = ?"""
    return {row["parts"]: row["number"] for row in store.db.execute(query, (plan_id, whole_number))}


def _free_numbers(store: Store, number: str) -> Iterator[str]:
    """No number goes to other cloth, so the label of a withdrawn piece never scans as another."""
    numbers = (f"{number}-P{index}" for index in count(1))
    return (each for each in numbers if not store.run_under(0, each)[1])


def _insert(store: Store, whole_id: int, piece: NewPiece, number: str) -> int:
    db, roll, whole, grade = store.db, piece.record.roll, store.row(whole_id), piece.grade
    row = RollRow(roll.style, number, roll.lot, roll.rules, CUT, whole["machine"] or "", whole["started"], origin=roll)
    piece_id, numbers = row.insert(store), [0, *(entry.number for entry in roll.entries)]
    kept = "ended, width_px, pictures_kept"
    db.execute(
        f"""UPDATE rolls SET ({kept}) = (SELECT {kept} FROM rolls WHERE id = ?), state = 'ended', graded = changes,
        (lines, last_defect, last_added, points, points_per_100, verdict, quality) = (?, ?, ?, ?, ?, ?, ?)
        WHERE id = ?""",
        (
            *(whole_id, roll.lines, max(numbers), min(numbers)),
            *(grade.points, grade.points_per_100, grade.verdict, grade.quality, piece_id),
        ),
    )
    for stretch in roll.stretches:
        put_stretch(db, piece_id, stretch)
    for place, gap in enumerate(roll.gaps, 1):
        put_gap(db, piece_id, place, gap)
    for gap, closure in roll.closures.items():
        put_closure(db, piece_id, gap, closure)
    put_metres(db, piece_id, roll.measured)
    for entry in roll.entries:
        put_entry(db, piece_id, entry)
    _copy_details(store, whole_id, piece_id, piece)
    return piece_id


def _copy_details(store: Store, whole_id: int, piece_id: int, piece: NewPiece) -> None:
    """The reviews and the pictures."""
    db = store.db
    keys = [(piece_id, own, whole_id, number, moved) for own, (number, moved) in piece.record.origins.items()]
    original = "roll = ?3 AND number = ?4"
    db.executemany(
        f"""UPDATE defects SET ({CLASSIFIED}) = (SELECT {CLASSIFIED} FROM defects WHERE {original})
        WHERE roll = ?1 AND number = ?2""",
        [key[:4] for key in keys],
    )
    db.executemany(f"INSERT INTO pictures SELECT NULL, ?1, ?2, x, line + ?5, png FROM pictures WHERE {original}", keys)
    db.executemany(
        f"""INSERT INTO outlines SELECT ?1, ?2, (SELECT json_group_array(json_array(json_extract(value, '$[0]'),
        json_extract(value, '$[1]') + ?5)) FROM json_each(polygon)) FROM outlines WHERE {original}""",
        keys,
    )
    lines = 0
    for line, end_line in piece.parts:
        # A picture that begins before a later part would cover the end of the part before.
        db.execute(
            """INSERT OR REPLACE INTO overviews SELECT ?1, line + ?3 - ?4, lines, jpeg FROM overviews
            WHERE roll = ?2 AND line < ?5 AND line >= iif(?3, ?4,
                (SELECT coalesce(max(line), 0) FROM overviews WHERE roll = ?2 AND line <= ?4))""",
            (piece_id, whole_id, lines, line, end_line),
        )
        lines += end_line - line
