"""A lot report's wording, and its bytes in each form."""

from weftscan.service.grading.rules import UNITS, rate_names
from weftscan.service.model import ORIGIN
from weftscan.service.reports.csv_file import csv_bytes
from weftscan.service.reports.file_names import file_name
from weftscan.service.reports.lot import LotMean, LotReport, LotRoll
from weftscan.service.reports.render import templates
from weftscan.service.reports.sheet import Table
from weftscan.service.reports.terminal import QUALITIES, count_text
from weftscan.service.storage.settings import Format
from weftscan.service.text import printable, table
lazy from weftscan.service.reports.pdf import tables_as_pdf

CSV_COLUMNS = (
    *("roll", "run", "revision", "lot", "style", *ORIGIN, "length_m", "width_mm", "rules", "units"),
    *("points", "points_per_100", "points_per_100_linear", "verdict", "quality", "shade", "shade_group", "lot_verdict"),
)
METHOD = (
    "The mean is all the rolls' points over all their inspected cloth. Each roll is graded by its own rules, and its "
    "certificate gives the details."
)


def _mean_rows(mean: LotMean) -> list[tuple[str, ...]]:
    rates = mean.points_per_100, mean.points_per_100_linear, mean.minors_per_100
    limits = mean.limit, mean.linear_limit, mean.minor_limit
    return [
        (
            printable(mean.rules),
            str(mean.rolls),
            what.capitalize(),
            f"{value:.2f}",
            f"{limit:g}",
            "over" if value > limit else "within",
        )
        for what, value, limit in zip(rate_names(mean.scheme, mean.units), rates, limits, strict=True)
        if limit is not None and value is not None
    ]


class LotSheet:
    def __init__(self, report: LotReport) -> None:
        self._report = report
        self._units = UNITS[report.means[0].units]
        self.kind = "Lot report"
        self.number = printable(report.title)
        self.edition = count_text(len(report.rolls), "roll")
        self.verdict = report.verdict
        self.reasons = [printable(reason) for reason in report.reasons]
        (_, _, what, value, limit, _), *_ = _mean_rows(report.means[0])
        self.score = f"Mean {value} {what.lower()}, limit {limit}" if len(report.means) == 1 else "Several rule sets"

    def statements(self) -> list[str]:
        signed = sum(roll.signed for roll in self._report.rolls)
        return [f"People closed gaps or overruled the machine in {count_text(signed, 'roll')}."] if signed else []

    def _length(self, metres: float) -> str:
        return f"{metres / self._units.length_m:.1f}"

    def facts(self) -> list[tuple[str, str]]:
        report, unit = self._report, self._units.length
        shared = {
            key.capitalize(): ", ".join(dict.fromkeys(filter(None, (getattr(roll, key) for roll in report.rolls))))
            for key in ("customer", "order", "lot", "style")
        }
        lengths = {"Length": report.length_m} | {QUALITIES[key]: metres for key, metres in report.quality_m.items()}
        facts = shared | {key: f"{self._length(metres)} {unit}" for key, metres in lengths.items() if metres}
        facts |= {"Issued": report.issued.replace("T", " "), "Software": f"weftscan {report.weftscan}"}
        return [(key, printable(value)) for key, value in facts.items() if value]

    def rules(self) -> str:
        return f"{METHOD} {self._report.shade_note}"

    def _roll_row(self, roll: LotRoll) -> tuple[str, ...]:
        name = roll.number + (f" (run {roll.run})" if roll.run > 1 else "")
        rate = f"{roll.grade.points_per_100:.2f} {UNITS[roll.grade.units].length}²"
        outcome = (roll.grade.quality or roll.grade.verdict) + ", signed" * roll.signed
        return (
            f"{roll.shade_group}  {roll.shade:.1%}" if roll.shade else "-",
            *map(printable, (name, roll.lot, roll.loom)),
            self._length(roll.length_m),
            str(roll.grade.points),
            rate,
            outcome,
        )

    def tables(self) -> list[Table]:
        report = self._report
        means = [row for mean in report.means for row in _mean_rows(mean)]
        headings = "Shade", "Roll", "Lot", "Loom", f"Length ({self._units.length})", "Points", "Per 100", "Quality"
        by_id = {roll.id: roll for roll in report.rolls}
        shades: list[tuple[str, ...]] = [
            (
                group.name,
                printable(group.style),
                f"{group.darkest:.1%} to {group.lightest:.1%}",
                str(len(group.rolls)),
                self._length(sum(by_id[each].length_m for each in group.rolls)),
            )
            for group in report.shades
        ]
        rolls = [by_id.pop(each) for group in report.shades for each in group.rolls] + list(by_id.values())
        shade_headings = "Group", "Style", "Grey", "Rolls", f"Length ({self._units.length})"
        tables = (
            Table("The mean", ("Rules", "Rolls", "Measure", "Mean", "Limit", ""), "<><>><", means),
            Table("Shade groups", shade_headings, "<<>>>", shades),
            Table("Rolls", headings, "<<<<>>><", [self._roll_row(roll) for roll in rolls]),
            Table("Listed, but not inspected", ("Roll",), "<", [(printable(number),) for number in report.missing]),
        )
        return [each for each in tables if each.rows]


def lot_text(report: LotReport) -> str:
    sheet = LotSheet(report)
    lines = [f"{sheet.number}: {sheet.verdict}", *(f"  {line}" for line in (*sheet.reasons, *sheet.statements()))]
    lines += ["", *table(sheet.facts(), "<<"), report.shade_note]
    for each in sheet.tables():
        lines += ["", each.title, *(f"  {line}" for line in table([each.headings, *each.rows], each.align))]
    return "\n".join(lines)


def _csv_row(roll: LotRoll, report: LotReport) -> dict[str, object]:
    values = roll.model_dump() | roll.grade.model_dump() | {"roll": roll.number, "lot_verdict": report.verdict}
    return {column: values[column] for column in CSV_COLUMNS}


def lot_document(report: LotReport, kind: Format) -> tuple[str, bytes]:
    """Its file name and content."""
    name, sheet = f"{file_name(report.title)}.{kind}", LotSheet(report)
    if kind == "json":
        return name, report.to_json().encode() + b"\n"
    if kind == "csv":
        return name, csv_bytes(CSV_COLUMNS, (_csv_row(roll, report) for roll in report.rolls))
    if kind == "html":
        return name, templates().get_template("sheet.html").render(sheet=sheet).encode()
    return name, tables_as_pdf(sheet, sheet.tables())
