"""A roll's report as text for the terminal."""

from collections.abc import Sequence
from pathlib import PurePath

from weftscan.service.grading.rules import UNITS
from weftscan.service.reports.plots import make_plots
from weftscan.service.reports.schema import (
    ClosureReport,
    DefectReport,
    GapReport,
    GradeReport,
    OverrideReport,
    RollReport,
    RunStats,
)
from weftscan.service.text import printable, table

QUALITIES = {"first": "First quality", "second": "Second quality", "reject": "Below second quality"}


def score_text(grade: GradeReport) -> str:
    per = f"per 100 {UNITS[grade.units].length}²"
    if grade.scheme == "four-point":
        return f"{count_text(grade.points, 'point')}, {grade.points_per_100:.2f} {per}"
    rates = f"{grade.points_per_100:.2f} and {grade.minors_per_100:.2f} {per}"
    return f"{grade.points} major and {grade.minors} minor defects, {rates}"


def grade_text(grade: GradeReport) -> str:
    quality = [QUALITIES[grade.quality].lower()] if grade.quality and grade.verdict == "fail" else []
    return "\n  ".join([f"Grade: {grade.verdict} ({score_text(grade)})", *grade.reasons, *quality])


def count_text(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"


def _defect_lines(defects: list[DefectReport], most: int) -> list[str]:
    strongest = sorted(range(len(defects)), key=lambda index: -defects[index].score)[:most]
    named = any(defect.file for defect in defects)
    rows = [["at m", "across mm", "length mm", "width mm", "score", "class", "found by", "file" * named]]
    for defect in (defects[index] for index in sorted(strongest)):
        note = defect.review or ("harmless" if defect.harmless else "")
        sizes = (f"{size:.1f}" for size in (defect.across_mm, defect.length_mm, defect.width_mm, defect.score))
        name = defect.class_ + (f" ({note})" if note else "")
        file = PurePath(defect.file).name
        rows.append([f"{defect.position_m:.3f}", *sizes, name, ", ".join(defect.detectors), file])
    return table(rows, ">>>>><<<") + _rest(defects, most, "fainter")


def _rest(items: Sequence[object], most: int, word: str = "more") -> list[str]:
    return [f"and {len(items) - most} {word}; --json lists all"] if len(items) > most else []


def gap_text(gap: GapReport) -> str:
    along = f"{gap.start_m:.3f} to {gap.end_m:.3f} m"
    if not gap.length_known:
        along = f"at {gap.start_m:.3f} m, of unknown length"
    closed = f"; {closure_text(gap.closure)}" if gap.closure else ""
    return f"{along}, {gap.from_mm:.0f} to {gap.to_mm:.0f} mm across: {gap.cause}{closed}"


def signature_text(name: str, time: str | None) -> str:
    return ", ".join(filter(None, (printable(name) or "no name given", time and time.replace("T", " "))))


def closure_text(closure: ClosureReport) -> str:
    note = f": {printable(closure.note)}" if closure.note else ""
    return f"{closure.closed} ({signature_text(closure.name, closure.time)}){note}"


def override_text(override: OverrideReport) -> str:
    deed = "dismissed" if override.review == "dismissed" else f"reclassified as {override.class_}"
    return printable(f"{override.machine_class} {deed}")


def _stats_text(stats: RunStats) -> str:
    parts = [f"{stats.pixels / 1e6:.1f} Mpx in {stats.seconds:.2f} s"]
    if stats.seconds:
        parts.append(f"{stats.pixels / 1e6 / stats.seconds:.0f} Mpx/s")
    if stats.latency_p99_ms:
        parts.append(f"p99 latency {stats.latency_p99_ms:.0f} ms")
    if stats.peak_rss_mb:
        parts.append(f"{stats.peak_rss_mb:.0f} MB of memory")
    return "Speed: " + ", ".join(parts)


def roll_text(record: RollReport, most: int = 50) -> str:
    """Lists are cut at `most` lines."""
    defects, gaps = record.defects, record.gaps
    size = f"{record.length_m:.2f} m x {record.width_mm:.0f} mm, {record.inspected_m:.2f} m inspected"
    if record.no_cloth_m:
        size += f", {record.no_cloth_m:.2f} m with no cloth"
    lines = [printable(f"{record.source}, style {record.style}: {size}")]
    lines.append(f"{count_text(len(defects), 'defect')}, {count_text(len(gaps), 'gap')}")
    details = _defect_lines(defects, most) if defects else []
    details += [f"Gap {gap_text(gap)}" for gap in gaps[:most]] + _rest(gaps, most)
    details += [
        f"Repeat of {len(family.defects)} defects every {family.period_m:.3f} m, from {family.start_m:.3f} m, "
        f"{family.across_mm:.0f} mm across"
        for family in record.families[:most]
    ]
    details += [
        f"Piece {piece.start_m:.3f} to {piece.end_m:.3f} m: {piece.grade.verdict} ({score_text(piece.grade)})"
        for piece in record.pieces[:most]
    ]
    plots = make_plots(record.metres, record.grade.units) if any(m.length_m == 1 for m in record.metres) else []
    lines += [f"  {line}" for line in details]
    lines += [f"{plot.title.replace('Shade', 'Shade (grey, not colour)')}: {plot.summary()}" for plot in plots]
    lines.append(grade_text(record.grade))
    if record.stats:
        lines.append(_stats_text(record.stats))
    return "\n".join(lines + record.notes)
