"""The quality report as text for the terminal, and as CSV."""

from collections.abc import Iterator, Sequence
from datetime import date

from weftscan.service.grading.rollers import Roller
from weftscan.service.grading.tally import LANES
from weftscan.service.reports.csv_file import csv_bytes
from weftscan.service.reports.quality import By, QualityGroup, QualityReport, RepeatSource
from weftscan.service.reports.terminal import count_text
from weftscan.service.text import table

GROUPINGS: tuple[By, ...] = ("loom", "style", "shift", "week")
BARS = " ▁▂▃▄▅▆▇█"
SHOWN_CLASSES = 3
LANE_COLUMNS = tuple(f"lane_{lane}" for lane in range(1, LANES + 1))
FIGURES = "rolls", "area_m2", "points", "points_per_100_m2", "defects", "against_others"
COLUMNS = "by", "name", *FIGURES, "recent", "earlier", "worse", "classes", *LANE_COLUMNS
REPEAT_COLUMNS = "rollers", "period_mm", "defects", "rolls", "looms", "last_roll", "last_seen", "from_left_edge_mm"


def _classes(classes: Sequence[tuple[str, int]]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in classes)


def _rollers(rollers: Sequence[Roller]) -> str:
    return " or ".join(roller.name + f" of loom {roller.loom}" * bool(roller.loom) for roller in rollers)


def _row(group: QualityGroup, by: By) -> tuple[str, ...]:
    most, trend = max(*group.across, 1), group.trend
    across = "".join(BARS[-(-count * (len(BARS) - 1) // most)] for count in group.across)
    against = "" if group.against_others is None else f"x{group.against_others:.2f}"
    change = f"{trend.earlier:.1f} -> {trend.recent:.1f}{' WORSE' * trend.worse}" if trend else ""
    figures = str(group.rolls), f"{group.area_m2:.0f}", f"{group.points_per_100_m2:.2f}"
    last = f"|{across}|", _classes(group.classes[:SHOWN_CLASSES])
    return group.name or "(none)", *figures, *((against, change) if by == "loom" else ()), *last


def _repeat_row(source: RepeatSource) -> dict[str, object]:
    return source.model_dump(include=set(REPEAT_COLUMNS)) | {
        "rollers": _rollers(source.rollers),
        "looms": ", ".join(source.looms),
        "last_roll": source.latest[0][1],
        "last_seen": date.fromtimestamp(source.last_seen).isoformat(),
    }


def _lines(report: QualityReport, parts: Sequence[str]) -> Iterator[str]:
    total = report.total
    yield f"{count_text(total.rolls, 'roll')}, {total.area_m2:.0f} m²: {total.points_per_100_m2:.2f} points per 100 m²"
    for by in (by for by in GROUPINGS if by in parts):
        own = ("against others", "last 7 days") if by == "loom" else ()
        headings = by, "rolls", "m²", "per 100 m²", *own, "left to right", "commonest"
        yield ""
        yield from table([headings, *(_row(group, by) for group in getattr(report, by))], f"<>>>{'><' * bool(own)}<<")
    if "roller" in parts and report.repeats:
        rows = (_repeat_row(source) for source in report.repeats)
        cells = [[str(row[key] or "-") for key in REPEAT_COLUMNS] for row in rows]
        yield ""
        yield from table([[key.replace("_", " ") for key in REPEAT_COLUMNS], *cells], "<>>><<<>")


def quality_text(report: QualityReport, by: str | None = None) -> str:
    if not report.total.rolls:
        return "No such roll has ended"
    return "\n".join(_lines(report, [by] if by else [*GROUPINGS, "roller"]))


def _csv_row(group: QualityGroup, by: By) -> dict[str, object]:
    cells = group.model_dump(include={"name", *FIGURES}) | dict(zip(LANE_COLUMNS, group.across, strict=True))
    return cells | {"by": by, "classes": _classes(group.classes)} | (vars(group.trend) if group.trend else {})


def quality_csv(report: QualityReport, by: str | None = None) -> bytes:
    """One row for each loom, style, shift and week. By roller, it is the table of repeats."""
    if by == "roller":
        return csv_bytes(REPEAT_COLUMNS, map(_repeat_row, report.repeats))
    groupings = (each for each in GROUPINGS if by in (None, each))
    return csv_bytes(COLUMNS, (_csv_row(group, each) for each in groupings for group in getattr(report, each)))
