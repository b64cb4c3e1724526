"""A certificate's wording, in the units of its rules. The HTML and the PDF only lay it out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from weftscan.service.grading.grade import Verdict
from weftscan.service.grading.rules import UNITS
from weftscan.service.model import ORIGIN
from weftscan.service.reports.certificate_data import Certificate
from weftscan.service.reports.rules_text import rules_text
from weftscan.service.reports.schema import (
    DefectReport,
    PieceReport,
    RepeatReport,
)
from weftscan.service.reports.terminal import QUALITIES, count_text, override_text, score_text, signature_text
from weftscan.service.storage.cut_plans import CutFrom
from weftscan.service.text import printable

POSITIONS = (
    "Along the roll, a defect is measured from the end that was inspected first to its start, and from the other end "
    "to its finish. Across, it is measured to its centre from the left edge, which runs under the first camera."
)
STANDINGS = {
    "current": [],
    "stale": ["STALE: the roll that this piece was cut from has changed since, so this record may be out of date."],
    "withdrawn": ["WITHDRAWN: the cut plan that issued this piece is no longer in force."],
}


@dataclass(frozen=True)
class Table:
    title: str
    headings: tuple[str, ...]
    align: str  # a < or > for each column
    rows: list[tuple[str, ...]]
    note: str = ""


class Wording(Protocol):
    """What the head of any report says."""

    kind: str
    number: str
    edition: str
    verdict: Verdict
    score: str
    reasons: list[str]

    def statements(self) -> Sequence[str]: ...
    def facts(self) -> list[tuple[str, str]]: ...
    def rules(self) -> str: ...


def worst_first(defects: list[DefectReport]) -> list[DefectReport]:
    def rank(defect: DefectReport) -> tuple[bool, int, float]:
        return defect.counts, defect.points or defect.severity == "major", defect.score

    return sorted(defects, key=rank, reverse=True)


class Sheet:
    plots_note = (
        "For each metre, on the map's scale, with the median and the range. Shade is the grey, as a share of the "
        "style's; colour is not measured. Metres beyond the rules' limits are tinted red."
    )

    def __init__(self, record: Certificate) -> None:
        self.record = record
        self.units = UNITS[record.rules.units]
        self._four_point = record.rules.scheme == "four-point"
        roll, revision = record.roll, record.certificate.revision
        self.kind = "Inspection certificate" if revision else "Draft, not a certificate"
        self.number = printable(roll.number)
        self.edition = f"Run {roll.run}" + (f", revision {revision}" if revision else "")
        self.verdict = record.grade.verdict
        quality = record.grade.quality
        self.score = (f"{QUALITIES[quality]}: " if quality else "") + score_text(record.grade)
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
        closed = {"By hand": record.by_hand_m, "Cut out": record.cut_out_m}
        facts = {
            "Lot": roll.lot or "none given",
            **{key.capitalize(): value for key in ORIGIN if (value := getattr(roll, key))},
            **({"Cut from": self._whole(roll.cut_from)} if roll.cut_from else {}),
            "Machine": roll.machine or "not recorded",
            "Style": record.style or "none",
            "Style version": f"{style.version}, at sensitivity {style.sensitivity:g}",
            "Classifier": ", ".join(style.classifiers) or "none",
            "Length": f"{self.along(record.length_m)} {length}" + (" and an unknown length" if unknown else ""),
            "Inspected": f"{self.along(record.inspected_m)} {length} across the full width",
            **{key: f"{self.along(metres)} {length}" for key, metres in closed.items() if metres},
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

    def _whole(self, whole: CutFrom) -> str:
        parts = " and ".join(" to ".join(map(self.along, part)) for part in whole.parts_m)
        return f"{whole.number}, run {whole.run}: {parts} {self.units.length}"

    def _edge(self, selvedge_mm: float | None) -> str:
        if not selvedge_mm:
            return "not recorded" if selvedge_mm is None else "out of view; nothing beyond inspected"
        return f"{self.size(selvedge_mm)} {self.units.size} not inspected, but for holes"

    def rules(self) -> str:
        return " ".join([rules_text(self.record.rules), *self.record.notes])

    def _decisions(self) -> list[tuple[str, str, str, str | None]]:
        """What each is about, what was decided, by whom and when."""
        record, length = self.record, self.units.length
        places = {defect.number: defect.position_m for defect in record.defects}
        closures = [
            (
                f"Gap {number} at {self.along(gap.start_m)} {length}",
                f"{own.closed}: {own.note}" if own.note else own.closed,
                own.name,
                own.time,
            )
            for number, gap in enumerate(record.gaps, 1)
            if (own := gap.closure)
        ]
        reviews = [
            (
                f"Defect {own.defect} at {self.along(places[own.defect])} {length}",
                override_text(own),
                own.name,
                own.time,
            )
            for own in record.overrides
        ]
        return [*closures, *reviews]

    def signers(self) -> list[str]:
        """Each person who closed a gap or overrode the machine, with the time of their last decision."""
        last = {name: time for *_, name, time in sorted(self._decisions(), key=lambda decision: decision[3] or "")}
        return [signature_text(*signature) for signature in last.items()]

    def statements(self) -> list[str]:
        """What a reader of the first page must know of people's part in the verdict."""
        record = self.record
        closed = Counter(gap.closure.closed for gap in record.gaps if gap.closure)
        deeds = [f"{count_text(count, 'gap')} {how}" for how, count in closed.items()]
        if record.overrides:
            lower = "fail" if self.verdict == "pass" else "be below second quality"
            deeds.append(f"{count_text(len(record.overrides), 'defect')} overruled, or the roll would {lower}")
        decided = [f"Decided by people: {'; '.join(deeds)} ({'; '.join(self.signers())})."] if deeds else []
        return [*STANDINGS[record.roll.cut_from.standing], *decided] if record.roll.cut_from else decided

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
                str(number),
                self.along(gap.start_m),
                self.along(gap.end_m) if gap.length_known else "unknown",
                f"{self.size(gap.from_mm)} to {self.size(gap.to_mm)}",
                printable(gap.cause),
                gap.closure.closed if gap.closure else "open",
            )
            for number, gap in enumerate(record.gaps, 1)
        ]
        decisions = [
            (about, printable(what), printable(name) or "no name given", (time or "").replace("T", " "))
            for about, what, name, time in self._decisions()
        ]
        pieces = [
            (str(number), *reach(piece), piece.grade.verdict, score_text(piece.grade))
            for number, piece in enumerate(record.pieces, 1)
        ]
        families = [
            (str(family.family), *reach(family), self.along(family.period_m), str(len(family.defects)))
            for family in record.families
        ]
        gap_headings = "Gap", *span, f"Across the view ({size})", "Cause", "State"
        plain: list[tuple[str, tuple[str, ...], str, list[tuple[str, ...]]]] = [
            ("Decided by people", ("About", "Decision", "Name", "Time"), "<<<<", [*decisions]),
            ("Gaps: cloth that the cameras did not inspect", gap_headings, ">>>><<", [*gaps]),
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
        defect.excused,
        "harmless" if defect.harmless and not review else "",
        "added" if defect.number < 0 and review == "confirmed" else review,
        f"was {printable(machine)}" if machine not in (None, defect.class_) else "",
    )
    return ", ".join(filter(None, notes))
