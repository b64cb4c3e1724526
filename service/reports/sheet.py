"""A certificate's wording, in the units of its rules. The HTML and the PDF only lay it out."""

from collections import Counter
from dataclasses import dataclass

from weftscan.service.grading.rules import UNITS
from weftscan.service.reports.certificate_data import Certificate
from weftscan.service.reports.schema import (
    DefectReport,
    PieceReport,
    RepeatReport,
)
from weftscan.service.reports.terminal import score_text
from weftscan.service.text import printable

POSITIONS = (
    "Along the roll, a defect is measured from the end that was inspected first to its start, and from the other end "
    "to its finish. Across, it is measured to its centre from the left edge, which runs under the first camera."
)


@dataclass(frozen=True)
class Table:
    title: str
    headings: tuple[str, ...]
    align: str  # a < or > for each column
    rows: list[tuple[str, ...]]
    note: str = ""


def worst_first(defects: list[DefectReport]) -> list[DefectReport]:
    def rank(defect: DefectReport) -> tuple[bool, int, float]:
        return defect.counts, defect.points or defect.severity == "major", defect.score

    return sorted(defects, key=rank, reverse=True)


class Sheet:
    def __init__(self, record: Certificate) -> None:
        self.record = record
        self.units = UNITS[record.rules.units]
        self._four_point = record.rules.scheme == "four-point"
        roll, revision = record.roll, record.certificate.revision
        self.kind = "Inspection certificate" if revision else "Draft, not a certificate"
        self.number = printable(roll.number)
        self.edition = f"Run {roll.run}" + (f", revision {revision}" if revision else "")
        self.verdict = record.grade.verdict
        self.score = score_text(record.grade)
        self.reasons = record.grade.reasons

    def along(self, metres: float) -> str:
        return f"{metres / self.units.length_m:.3f}"

    def size(self, mm: float) -> str:
        return f"{mm / self.units.size_mm:.{1 if self.units.size == 'mm' else 2}f}"

    def facts(self) -> list[tuple[str, str]]:
        record, length, size = self.record, self.units.length, self.units.size
        roll, style, certificate = record.roll, record.inspection, record.certificate
        narrowest = min((part.right_mm - part.left_mm for part in record.widths), default=0)
        unknown = any(not gap.length_known for gap in record.gaps)
        seen = (f"{kind} {f'{self.size(mm)} {size}' if mm else 'not shown'}" for kind, mm in style.smallest_mm.items())
        facts = {
            "Lot": roll.lot or "none given",
            "Machine": roll.machine or "not recorded",
            "Style": record.style or "none",
            "Style version": f"{style.version}, at sensitivity {style.sensitivity:g}",
            "Classifier": ", ".join(style.classifiers) or "none",
            "Length": f"{self.along(record.length_m)} {length}" + (" and an unknown length" if unknown else ""),
            "Inspected": f"{self.along(record.inspected_m)} {length} across the full width",
            "Width": f"{self.size(record.width_mm)} {size} mean, {self.size(narrowest)} {size} least",
            "Without cloth": f"{self.along(record.no_cloth_m)} {length}",
            "Left edge": self._edge(record.selvedges_mm[0]),
            "Right edge": self._edge(record.selvedges_mm[1]),
            "Started": roll.started.replace("T", " "),
            "Ended": (roll.ended or "not yet").replace("T", " "),
            "Issued": certificate.issued.replace("T", " "),
            "Software": f"weftscan {certificate.weftscan}",
            "Smallest seen": ", ".join(seen) or "not measured",
            "Rules": record.rules.name,
        }
        return [(key, printable(value)) for key, value in facts.items()]

    def _edge(self, selvedge_mm: float | None) -> str:
        if not selvedge_mm:
            return "not recorded" if selvedge_mm is None else "out of view; nothing beyond inspected"
        return f"{self.size(selvedge_mm)} {self.units.size} not inspected, but for holes"

    def rules(self) -> str:
        rules, units = self.record.rules, self.units
        per = f"per 100 {units.length}² of inspected cloth"
        if self._four_point:
            one, two, three = units.point_limits
            holes = "4" if rules.every_hole_four else f"2 up to {units.small_hole} {units.size} and 4 above"
            text = (
                f"Four-point system: 1, 2 and 3 points up to {one}, {two} and {three} {units.size}, and 4 above; "
                f"holes {holes}; at most 4 in any linear {units.length}. The limit is {rules.limit:g} {per}."
            )
        else:
            text = f"The limits are {rules.limit:g} major and {rules.minor_limit:g} minor defects {per}."
        if rules.longest_running is not None:
            text += f" No defect may run for more than {rules.longest_running:g} {units.length}."
        return " ".join([text, f"Gaps may cover {rules.gap_allowance_percent:g}% of the cloth.", *self.record.notes])

    def caption(self, defect: DefectReport) -> tuple[str, str]:
        place = f"{self.along(defect.position_m)} {self.units.length}"
        return printable(defect.class_), f"No. {defect.label} at {place}"

    def tables(self, most_rows: int | None = None) -> list[Table]:
        """Those that have rows. A table cut to `most_rows` says so."""
        record, length, size = self.record, self.units.length, self.units.size
        span = f"From ({length})", f"To ({length})"

        def reach(item: PieceReport | RepeatReport) -> tuple[str, str]:
            return self.along(item.start_m), self.along(item.end_m)

        classes = Counter(printable(defect.class_) for defect in record.defects if defect.counts)
        gaps = [
            (
                self.along(gap.start_m),
                self.along(gap.end_m) if gap.length_known else "unknown",
                f"{self.size(gap.from_mm)} to {self.size(gap.to_mm)}",
                printable(gap.cause),
            )
            for gap in record.gaps
        ]
        pieces = [
            (str(number), *reach(piece), piece.grade.verdict, score_text(piece.grade))
            for number, piece in enumerate(record.pieces, 1)
        ]
        families = [
            (str(family.family), *reach(family), self.along(family.period_m), str(len(family.defects)))
            for family in record.families
        ]
        plain: list[tuple[str, tuple[str, ...], str, list[tuple[str, ...]]]] = [
            ("Gaps: cloth not inspected", (*span, f"Across the view ({size})", "Cause"), ">>><", [*gaps]),
            ("Pieces between seams", ("Piece", *span, "Verdict", "Score"), ">>><<", [*pieces]),
            ("Repeating defects", ("Repeat", *span, f"Period ({length})", "Defects"), ">>>>>", [*families]),
            ("Defects by class", ("Class", "Count"), "<>", [(name, str(n)) for name, n in classes.most_common()]),
        ]
        tables = [
            Table(title, headings, align, rows[:most_rows], _cut_note("first", most_rows, len(rows)))
            for title, headings, align, rows in plain
        ]
        return [table for table in (*tables, self._defects(most_rows)) if table.rows]

    def _defects(self, most_rows: int | None) -> Table:
        defects, length, size = self.record.defects, self.units.length, self.units.size
        listed = {defect.number for defect in worst_first(defects)[:most_rows]}
        rows: list[tuple[str, ...]] = [
            (
                defect.label,
                *map(self.along, (defect.position_m, defect.from_end_m)),
                *map(self.size, (defect.from_left_edge_mm, defect.length_mm, defect.width_mm)),
                str(defect.severity or defect.points),
                printable(defect.class_),
                remarks(defect),
            )
            for defect in defects
            if defect.number in listed
        ]
        places = f"From start ({length})", f"From end ({length})", f"From left ({size})"
        headings = "No.", *places, f"Length ({size})", f"Width ({size})", "Points" if self._four_point else "Rank"
        notes = POSITIONS, "Points are before the cap." * self._four_point, _cut_note("worst", most_rows, len(defects))
        return Table("Defects", (*headings, "Class", "Remarks"), ">>>>>>><<", rows, " ".join(filter(None, notes)))


def _cut_note(which: str, most_rows: int | None, rows: int) -> str:
    if most_rows is None or rows <= most_rows:
        return ""
    return f"These are the {which} {most_rows} of {rows}; the HTML and the JSON list all."


def remarks(defect: DefectReport) -> str:
    review, machine = defect.review, defect.machine_class
    notes = (
        "running" * defect.running,
        f"repeat {defect.family}" if defect.family else "",
        "harmless" if defect.harmless and not review else "",
        "added" if defect.number < 0 and review == "confirmed" else review,
        f"was {printable(machine)}" if machine not in (None, defect.class_) else "",
    )
    return ", ".join(filter(None, notes))
