"""The rewinding table: where to stop, to cut or to mend, as the roll is unwound from either end."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from typing import Literal

from pydantic import Field

from weftscan.errors import Conflict
from weftscan.service.cutting.plan import cloth_span
from weftscan.service.cutting.removals import lines_in, placed_marks
from weftscan.service.grading.marks import weight
from weftscan.service.grading.roll import Roll
from weftscan.service.grading.rules import MOST_POINTS, UNITS
from weftscan.service.ipc.control import StopKind
from weftscan.service.reports.csv_file import csv_bytes
from weftscan.service.reports.cut_plan import CutPieceReport, PlanReport
from weftscan.service.reports.file_names import file_name
from weftscan.service.reports.schema import Report
from weftscan.service.text import printable
lazy from weftscan.service.reports.pdf import list_as_pdf
lazy from weftscan.service.reports.sheet import Table
lazy from weftscan.service.storage.stops import load_stops
lazy from weftscan.service.storage.store import Store

End = Literal["start", "end"]
TableFormat = Literal["pdf", "csv", "json"]

ENDS = {"start": "the end that was inspected first", "end": "the end that was inspected last"}


class Stop(Report):
    stop: int = Field(description="Counts from 1.")
    at: float = Field(description="From the end of the cloth at which rewinding begins, in m or yd.")
    kind: StopKind
    what: str
    piece: str = Field(description="That is being wound up to this stop. Empty for waste.")
    from_left_edge: float | None = Field(default=None, description="Of a defect, in mm or in, as are the next two.")
    length: float | None = None
    width: float | None = None


class RewindingTable(Report):
    roll: str
    units: str
    begin_at: End
    mend_from: int
    accepted: bool
    stops: list[Stop]
    notes: list[str]


@dataclass(frozen=True)
class _Length:
    """The cloth between two cuts."""

    start: float
    end: float
    piece: str
    quality: str
    spliced_out: bool

    def __str__(self) -> str:
        return f"{self.piece} ({self.quality})" if self.piece else "waste"


def _lengths(pieces: list[CutPieceReport]) -> Iterator[_Length]:
    kept = 0
    for piece in pieces:
        kept += piece.quality != "waste"
        name = "" if piece.quality == "waste" else piece.number or f"piece {kept}"
        edges = [piece.start, *(at for splice in piece.splices for at in (splice.start, splice.end)), piece.end]
        for index, span in enumerate(pairwise(edges)):
            yield _Length(*span, "" if index % 2 else name, piece.quality, bool(index % 2 and name))


def _cut_text(before: _Length, after: _Length) -> str:
    if after.spliced_out:
        return f"cut for a splice in {before.piece}"
    if before.spliced_out:
        return f"cut off the waste, and sew on the rest of {after.piece}"
    return f"end of {before}; then {after}"


def rewinding_table(roll: Roll, plan: PlanReport, begin_at: End = "start", mend_from: int = 1) -> RewindingTable:
    """Defects of at least `mend_from` points are listed, unless they lie in waste."""
    if plan.accepted and plan.accepted.standing == "stale":
        raise Conflict(f"roll {roll.number} has changed since its plan was accepted; plan it again")
    unit_lines, size_mm, forward = lines_in(1, roll), UNITS[plan.units].size_mm, begin_at == "start"
    origin, lengths = cloth_span(roll)[not forward] / unit_lines, list(_lengths(plan.pieces))
    stops: list[tuple[float, StopKind, dict[str, object]]] = []
    for pair in pairwise(lengths):
        before, after = pair if forward else pair[::-1]
        stops.append((pair[0].end, "cut", {"what": _cut_text(before, after), "piece": before.piece}))
    entries = {entry.number: entry for entry in roll.entries}
    for defect in placed_marks(roll):
        if defect.mark.is_seam or weight(defect.mark, roll.rules) < mend_from:
            continue
        start, end, entry = defect.line / unit_lines, defect.end_line / unit_lines, entries[defect.number]
        first, last = (bisect_right(lengths, at, key=lambda each: each.start) for at in (start, max(end - 1e-6, start)))
        across_mm = entry.from_left_px * roll.style.scale.mm_per_px
        sizes = {"length": defect.mark.length_mm, "width": defect.mark.width_mm}
        sizes |= {"from_left_edge": across_mm} if entry.edges[1] else {}
        details = {key: round(mm / size_mm, 1 if size_mm == 1 else 2) for key, mm in sizes.items()}
        for own in (each for each in lengths[first - 1 : last] if each.piece):
            what = {"what": f"{entry.name}, no. {entry.label}", "piece": own.piece}
            stops.append((max(start, own.start) if forward else min(end, own.end), "mend", {**what, **details}))
    stops.sort(key=lambda stop: (stop[0] if forward else -stop[0], stop[1]))
    listed = [
        Stop.model_validate({"stop": number, "at": round(abs(at - origin), 3), "kind": kind} | details)
        for number, (at, kind, details) in enumerate(stops, 1)
    ]
    return RewindingTable(
        roll=plan.roll,
        units=plan.units,
        begin_at=begin_at,
        mend_from=mend_from,
        accepted=plan.accepted is not None,
        stops=listed,
        notes=plan.notes,
    )


def send_to_plc(store: Store, plan: PlanReport, table: RewindingTable) -> None:
    assert plan.accepted
    unit_m = UNITS[table.units].length_m
    load_stops(store, plan.accepted.id, ((stop.kind, round(stop.at * unit_m, 4)) for stop in table.stops))


def table_document(table: RewindingTable, form: TableFormat) -> tuple[str, bytes]:
    """Its file name and content."""
    content = _pdf(table) if form == "pdf" else _csv(table) if form == "csv" else table.to_json().encode()
    return f"{file_name(table.roll)}_rewinding_from_{table.begin_at}.{form}", content


def _csv(table: RewindingTable) -> bytes:
    shared = table.model_dump(include={"roll", "units", "begin_at"})
    rows = (shared | stop.model_dump() | {"at": Decimal(f"{stop.at:.3f}")} for stop in table.stops)
    return csv_bytes(("roll", "units", "begin_at", *Stop.model_fields), rows)


def _pdf(table: RewindingTable) -> bytes:
    length, size = UNITS[table.units].length, UNITS[table.units].size
    rows: list[tuple[str, ...]] = [
        (
            str(stop.stop),
            f"{stop.at:.2f}",
            "CUT" if stop.kind == "cut" else "mend",
            printable(stop.what),
            printable(stop.piece) if stop.kind == "mend" else "",
            "" if stop.from_left_edge is None else f"{stop.from_left_edge:g}",
            "" if stop.length is None else f"{stop.length:g} x {stop.width:g}",
        )
        for stop in table.stops
    ]
    headings = "Stop", f"At ({length})", "Do", "What", "In piece", f"From left ({size})", f"Size ({size})"
    mended = "No defects are" if table.mend_from > MOST_POINTS else f"Defects of {table.mend_from} or more points are"
    note = (
        f"Measured from {ENDS[table.begin_at]}, to the near side of a defect. The left edge is the one that ran under "
        f"the first camera. {mended} listed."
    )
    kind = "Rewinding table" if table.accepted else "Rewinding table of a plan that has not been accepted"
    listed = Table("Stops", headings, ">><<<>>", rows, " ".join([note, *table.notes]))
    return list_as_pdf(kind, printable(table.roll), f"From its {table.begin_at}", listed)
