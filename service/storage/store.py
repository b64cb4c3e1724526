"""The stored rolls. Use one Store a thread; any number of processes may have the database open."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from weftscan.drivers.source import Scale
from weftscan.errors import InputError
from weftscan.service.grading.grade import Grade, Quality, Verdict, grade_roll
from weftscan.service.grading.roll import CUT, LINE, Closure, Entry, Roll, State, Stretch, StyleFacts, unnumbered
from weftscan.service.grading.rules import Rules
from weftscan.service.model import ORIGIN, Box, DefectKind, Gap, Origin, Picture
from weftscan.service.storage.class_list import ClassList
from weftscan.service.storage.database import connect, explain, is_damage
from weftscan.service.storage.metres import stored_metres
from weftscan.service.storage.width_log import settle
lazy from weftscan.drivers.images import decode_image

MOST_INTEGER = 2**63 - 1
HEADER = """
    SELECT id, number, run, lot, style, style_version, state, started, ended, lines * mm_per_line / 1000 AS length_m,
           (SELECT coalesce(sum(count), 0) FROM class_counts WHERE roll = id) AS defects, points, points_per_100,
           iif(state = 'ended' AND graded < changes AND verdict = 'pass', 'incomplete', verdict) AS verdict,
           iif(state = 'ended' AND graded < changes AND verdict = 'pass', NULL, quality) AS quality,
           held, machine, revision, changes, "order", customer, loom, shift,
           json_extract(rules, '$.scheme') AS scheme, json_extract(rules, '$.units') AS units,
           (SELECT json_group_array(DISTINCT number) FROM certificates WHERE roll = id AND number != rolls.number)
               AS earlier_numbers,
           (SELECT standing FROM cut_plans WHERE roll = rolls.id AND standing != 'withdrawn') AS cut_plan,
           (SELECT roll FROM cut_pieces JOIN cut_plans ON cut_plans.id = plan WHERE piece = rolls.id) AS cut_from,
           (SELECT standing FROM cut_pieces JOIN cut_plans ON cut_plans.id = plan WHERE piece = rolls.id) AS piece
    FROM rolls"""  # a pass that has not seen the last edit is not shown as one
NUMBERS = """(SELECT id, number, run, 1 AS present FROM rolls
    UNION ALL SELECT roll, number, run, 0 FROM certificates)"""  # all that a roll has, or was certified under
ENTRY = """
    SELECT number, x, line, width, lines, peak_x, peak_line, score, detectors, plain_name, left_px, right_px,
           growing, file, guess, confidence, harmless, review, reviewed_name, reviewer, reviewed
    FROM defects"""
GAP = "x, line, width, lines, cause, length_known"
SEARCHED = " || char(10) || ".join(("number", "lot", "style", '"order"', "customer", "loom"))
ORDERS = {"position": "line, x, number", "worst": "score DESC, number", "newest": "line DESC, number DESC"}
WITHIN = "started >= coalesce(:since, started) AND started <= coalesce(:until, started)"

Standing = Literal["current", "stale", "withdrawn"]  # of a cut plan


class NotFound(InputError):
    """No such roll, defect or revision."""


@dataclass(frozen=True)
class Header(Origin):
    """A roll in the history. Its grade is the one last worked out by `Store.regrade`."""

    id: int
    number: str
    run: int
    lot: str
    style: str
    style_version: int
    state: State
    started: float
    ended: float | None
    length_m: float
    defects: int  # those that count
    points: int
    points_per_100: float
    verdict: Verdict
    quality: Quality | None
    held: bool
    machine: str | None
    revision: int
    changes: int  # goes up with each edit of the record
    scheme: str  # of its rules, as are the units
    units: str
    earlier_numbers: list[str]  # that it was certified under
    cut_plan: Standing | None = None  # of the plan that was accepted for this roll
    cut_from: int | None = None  # of a piece: the id of the whole roll
    piece: Standing | None = None  # and how the plan that issued it stands


def storable(text: str) -> str:
    """Text that SQLite takes: a file name need not be valid UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def _header(row: sqlite3.Row) -> Header:
    values: dict[str, Any] = dict(row) | {"held": bool(row["held"])}
    return Header(**values | {"earlier_numbers": json.loads(row["earlier_numbers"])})


def _entry(row: sqlite3.Row) -> Entry:
    number, x, line, width, lines, peak_x, peak_line, score, detectors, plain_name, left, right = row[:12]
    growing, file, guess, confidence, harmless, *review = row[12:]
    box, found_by = Box(x, line, width, lines), tuple(detectors.split(",")) if detectors else ()
    return Entry(
        number, box, peak_x, peak_line, score, found_by, plain_name, (left, right), bool(growing), file,
        guess, confidence, bool(harmless), *review,
    )  # fmt: skip


def _gap(row: sqlite3.Row) -> Gap:
    return Gap(Box(*row[:4]), row["cause"], bool(row["length_known"]))


class Store:
    def __init__(self, data: Path) -> None:
        self.data = data
        self.db = connect(data)
        self.db.create_function("fold", 1, str.casefold, deterministic=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self.close()
        if isinstance(error, sqlite3.OperationalError) or (isinstance(error, sqlite3.Error) and is_damage(error)):
            raise InputError(explain(error, self.data)) from None

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[None]:
        """All or nothing; with `write` off, one steady view. Keep writes short: the keeper waits for them."""
        if self.db.in_transaction:
            yield
            return
        self.db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
        with self.db:
            yield

    def one(self, query: str, *values: object) -> sqlite3.Row | None:
        """A query's first row. A key too large for SQLite matches nothing."""
        try:
            rows: list[sqlite3.Row] = self.db.execute(f"{query} LIMIT 1", values).fetchall()
        except OverflowError:
            return None
        return rows[0] if rows else None

    def row(self, roll_id: int, select: str = "SELECT * FROM rolls") -> sqlite3.Row:
        if (row := self.one(f"{select} WHERE id = ?", roll_id)) is None:
            raise NotFound(f"no roll with id {roll_id}")
        return row

    def header(self, roll_id: int) -> Header:
        return _header(self.row(roll_id, HEADER))

    def roll(self, roll_id: int, entries: bool = True) -> Roll:
        with self.transaction(write=False):
            row = self.row(roll_id)
            query = """SELECT line, lines, kind, left_px, right_px, left_selvedge_px, right_selvedge_px
                FROM stretches WHERE roll = ? ORDER BY line"""
            stretches = tuple(Stretch(*values) for values in self.db.execute(query, (roll_id,)))
            query = f"SELECT {GAP} FROM gaps WHERE roll = ? ORDER BY number"
            gaps = tuple(map(_gap, self.db.execute(query, (roll_id,))))
            query = f"SELECT {GAP}, closed, name, time, note FROM closures WHERE roll = ?"
            closures = {_gap(each): Closure(*each[6:]) for each in self.db.execute(query, (roll_id,))}
            listed = tuple(self.entries(roll_id)) if entries else ()
            measured = stored_metres(self.db, roll_id) if entries else ()
            query = "SELECT faults, standing FROM cut_pieces JOIN cut_plans ON id = plan WHERE piece = ?"
            faults, standing = (row["source"] == CUT and self.one(query, roll_id)) or ("[]", "current")
        facts, rules = json.loads(row["style_facts"]), json.loads(row["rules"])
        return Roll(
            StyleFacts(**facts | {"scale": Scale(**facts["scale"])}),
            row["lines"],
            *settle(stretches, gaps, row["width_px"]),
            listed,
            Rules.from_stored(rules),
            measured=measured,
            closures=closures,
            plan_faults=tuple(json.loads(faults)),
            doubts=() if standing == "current" else (f"the cut plan that issued this piece is {standing}",),
            **{key: row[key] for key in ("source", "id", "number", "run", "lot", "state", "started", "ended", *ORIGIN)},
        )

    def search(
        self,
        text: str = "",
        style: str = "",
        verdict: str = "",
        since: float | None = None,
        until: float | None = None,
        limit: int = 50,
        offset: int = 0,
        pieces: bool = True,
    ) -> list[Header]:
        """Rolls with `text` in their lot, style, order, customer or loom, or in any number that they have had."""
        query = f"""{HEADER}
            WHERE (:text = '' OR instr(fold({SEARCHED}), :text)
                   OR EXISTS (SELECT 1 FROM certificates WHERE roll = id AND number != rolls.number
                              AND instr(fold(number), :text)))
              AND :style IN ('', style) AND :verdict IN ('', verdict) AND {WITHIN}
              {"" if pieces else f"AND source != '{CUT}'"}
            ORDER BY id DESC LIMIT :limit OFFSET :offset"""
        words = {"text": storable(text).casefold(), "style": storable(style), "verdict": verdict}
        page = {"limit": min(limit, MOST_INTEGER), "offset": min(offset, MOST_INTEGER)}
        return [_header(row) for row in self.db.execute(query, words | page | {"since": since, "until": until})]

    def find(self, name: str) -> int:
        """The id of a number's latest run, or of the run that `NUMBER#RUN` names. A certified old number counts."""
        query = f"""SELECT id FROM {NUMBERS} WHERE number = ?1 OR number || '#' || run = ?1
            ORDER BY number = ?1 DESC, present DESC, run DESC"""
        if (row := self.one(query, storable(name))) is None:
            raise NotFound(f"no roll numbered {name!r} in {self.data}")
        return int(row["id"])

    def unfinished(self, source: str | None = None) -> int | None:
        """The latest roll that is open or suspended, of one source or of any."""
        query = "SELECT id FROM rolls WHERE state != 'ended' AND source = coalesce(?, source) ORDER BY id DESC"
        row = self.one(query, source and storable(source))
        return row["id"] if row else None

    def last_numbered(self) -> int | None:
        """The line's latest roll that somebody started and that has ended."""
        query = "SELECT id FROM rolls WHERE state = 'ended' AND source = ? AND number != 'auto-' || id ORDER BY id DESC"
        row = self.one(query, LINE)
        return row["id"] if row else None

    def has_final_grade(self, roll_id: int) -> bool:
        """Whether it has ended, and its header has been graded since the last edit."""
        return bool(self.row(roll_id, "SELECT state = 'ended' AND graded = changes FROM rolls")[0])

    def entries(
        self,
        roll_id: int,
        order: Literal["position", "worst", "newest"] = "position",
        from_line: int | None = None,
        to_line: int | None = None,
        unreviewed: bool = False,
        limit: int | None = None,
        offset: int = 0,
    ) -> list[Entry]:
        """The defects that reach into a range of lines."""
        self.row(roll_id)
        query = f"""{ENTRY} WHERE roll = ? AND line + lines > ? AND line < ? {"AND review IS NULL" * unreviewed}
            ORDER BY {ORDERS[order]} LIMIT ? OFFSET ?"""
        bounds = (from_line, -MOST_INTEGER), (to_line, MOST_INTEGER), (limit, -1), (offset, 0)
        values = [usual if given is None else max(min(given, MOST_INTEGER), -MOST_INTEGER) for given, usual in bounds]
        return [_entry(row) for row in self.db.execute(query, (roll_id, *values))]

    def entry(self, roll_id: int, number: int) -> Entry:
        if (row := self.one(f"{ENTRY} WHERE roll = ? AND number = ?", roll_id, number)) is None:
            raise NotFound(f"roll {self.row(roll_id)['number']} has no such defect")
        return _entry(row)

    def picture_png(self, roll_id: int, number: int) -> bytes | None:
        row = self.one("SELECT png FROM pictures WHERE roll = ? AND number = ?", roll_id, number)
        return row["png"] if row else None

    def picture(self, roll_id: int, number: int) -> Picture | None:
        row = self.one("SELECT x, line, png FROM pictures WHERE roll = ? AND number = ?", roll_id, number)
        return Picture(row["x"], row["line"], decode_image(row["png"])) if row else None

    def picture_origin(self, roll_id: int, number: int) -> tuple[int, int] | None:
        """The column and the line of its first pixel."""
        row = self.one("SELECT x, line FROM pictures WHERE roll = ? AND number = ?", roll_id, number)
        return (row["x"], row["line"]) if row else None

    def outline(self, roll_id: int, number: int) -> list[tuple[int, int]] | None:
        row = self.one("SELECT polygon FROM outlines WHERE roll = ? AND number = ?", roll_id, number)
        return [(x, line) for x, line in json.loads(row["polygon"])] if row else None

    def statistics(self, since: float | None = None, until: float | None = None) -> list[tuple[str, str, int]]:
        """Style, class and number of the defects that count, commonest first. Replays and seams are left out."""
        query = f"""SELECT style, class, sum(count) FROM rolls JOIN class_counts ON roll = id
            WHERE source = :line AND count > 0 AND {WITHIN} GROUP BY style, class"""
        classes, totals = ClassList(self.db), Counter[tuple[str, str]]()
        for style, name, count in self.db.execute(query, {"line": LINE, "since": since, "until": until}):
            totals[style, classes.spelling(name)] += count
        counts = [(style, name, count) for (style, name), count in sorted(totals.items()) if name != DefectKind.SEAM]
        return sorted(counts, key=lambda row: -row[2])

    def classifiers(self, roll_id: int) -> list[str]:
        """The name and version of each that named some of the roll's defects."""
        query = "SELECT DISTINCT classifier FROM defects WHERE roll = ? AND classifier IS NOT NULL ORDER BY 1"
        return [name for (name,) in self.db.execute(query, (roll_id,))]

    def to_grade(self, ended: bool) -> list[int]:
        """The ended or the running rolls whose grade is behind, newest first. An ended one waits for its classes."""
        query = """SELECT id FROM rolls WHERE graded < changes AND (state = 'ended') = ?1
            AND NOT (?1 AND EXISTS (SELECT 1 FROM jobs WHERE kind = 'classify' AND roll = id)) ORDER BY id DESC"""
        return [roll_id for (roll_id,) in self.db.execute(query, (ended,))]

    def backlog(self) -> dict[str, int]:
        """How much work of each kind is waiting."""
        counts = {
            "classify": "jobs WHERE kind = 'classify'",
            "outline": "jobs WHERE kind = 'outline'",
            "certificate": "rolls WHERE certified < changes AND state = 'ended'",
            "export": "outbox",
        }
        return {kind: self.db.execute(f"SELECT count(*) FROM {rows}").fetchone()[0] for kind, rows in counts.items()}

    def touch(self, roll_id: int) -> None:
        """Note an edit of the record, so that grade and certificate follow."""
        self.db.execute("UPDATE rolls SET changes = changes + 1 WHERE id = ?", (roll_id,))

    def regrade(self, roll_id: int) -> Grade:
        """Grade the roll as it stands, and keep the result for its header."""
        with self.transaction(write=False):
            changes, roll = self.row(roll_id)["changes"], self.roll(roll_id)
        grade = grade_roll(roll)
        self.db.execute(
            """UPDATE rolls SET graded = ?1, points = ?2, points_per_100 = ?3, verdict = ?4, quality = ?5
            WHERE id = ?6 AND graded < ?1""",
            (changes, grade.points, grade.points_per_100, grade.verdict, grade.quality, roll_id),
        )
        return grade

    def regrade_all(self) -> None:
        """Bring every header's grade up to date."""
        for (roll_id,) in self.db.execute("SELECT id FROM rolls WHERE graded < changes").fetchall():
            self.regrade(roll_id)

    def hold(self, roll_id: int, held: bool) -> None:
        """A roll on hold keeps its pictures, whatever their age and however full the disk."""
        self.row(roll_id)
        self.db.execute("UPDATE rolls SET held = ? WHERE id = ?", (held, roll_id))

    def attach_recording(self, roll_id: int, name: str) -> None:
        """Tie a sub-folder of the recording folder to a roll, whose hold and age it then shares."""
        self.db.execute("INSERT OR REPLACE INTO recordings VALUES (?, ?)", (name, roll_id))

    def recordings(self, roll_id: int) -> list[str]:
        query = "SELECT name FROM recordings WHERE roll = ? ORDER BY name"
        return [name for (name,) in self.db.execute(query, (roll_id,))]

    def run_under(self, roll_id: int, number: str) -> tuple[int, bool]:
        """The run that a roll would be under a number, and whether that is because another roll has had the number.

        A roll that returns to a number that it was certified under is the run that it was.
        """
        query = f"""SELECT run, id = ?1 AS own FROM {NUMBERS} WHERE number = ?2
            ORDER BY own DESC, own AND present DESC, run DESC"""
        if (row := self.one(query, roll_id, storable(number))) is None:
            return 1, False
        return (row["run"], False) if row["own"] else (row["run"] + 1, True)

    def rename(self, roll_id: int, number: str, lot: str) -> None:
        """Set a roll's number and lot. A number that has run before makes this its next run."""
        with self.transaction():
            number = storable(number) or unnumbered(roll_id, self.row(roll_id)["source"])
            query = "UPDATE rolls SET number = ?, run = ?, lot = ? WHERE id = ?"
            self.db.execute(query, (number, self.run_under(roll_id, number)[0], storable(lot), roll_id))
            self.touch(roll_id)
