"""From a roll's record, which is in pixels and lines, to its report."""

from datetime import datetime

from weftscan.drivers.source import Scale
from weftscan.service.grading.coverage import Cloth, measure
from weftscan.service.grading.grade import Grade, grade_roll
from weftscan.service.grading.marks import excuse, is_running, mark_of, severity, unit_points, units_taken
from weftscan.service.grading.narrow import narrow_reason
from weftscan.service.grading.overrides import find_overrides
from weftscan.service.grading.pieces import find_pieces
from weftscan.service.grading.repeats import Repeat, find_repeats
from weftscan.service.grading.roll import Entry, Roll
from weftscan.service.grading.rules import Rules
from weftscan.service.model import Box, Gap
from weftscan.service.reports.metres import measurement_notes, report_metres
from weftscan.service.reports.schema import (
    ClosureReport,
    DefectReport,
    GapReport,
    GradeReport,
    OverrideReport,
    PieceReport,
    RepeatReport,
    RollReport,
)


def _metres(lines: float, scale: Scale) -> float:
    return round(lines * scale.mm_per_line / 1000, 4)


def _across_mm(box: Box, scale: Scale) -> float:
    return round((box.x + box.width / 2) * scale.mm_per_px, 1)


def moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def report_gap(gap: Gap, roll: Roll) -> GapReport:
    scale, closure = roll.style.scale, roll.closures.get(gap)
    return GapReport(
        start_m=_metres(gap.box.line, scale),
        end_m=_metres(gap.box.end_line, scale),
        from_mm=round(gap.box.x * scale.mm_per_px, 1),
        to_mm=round(gap.box.end_x * scale.mm_per_px, 1),
        length_known=gap.length_known,
        cause=gap.cause,
        closure=ClosureReport.model_validate(vars(closure) | {"time": moment(closure.time)}) if closure else None,
    )


def report_defect(entry: Entry, roll: Roll, family: int | None = None) -> DefectReport:
    box, scale, rules, mark = entry.box, roll.style.scale, roll.rules, mark_of(entry, roll)
    four_point, across_mm = rules.scheme == "four-point", _across_mm(box, scale)
    excused = excuse(entry, roll) if entry.counts else None
    counts = entry.counts and not excused
    return DefectReport(
        number=entry.number,
        label=entry.label,
        position_m=_metres(box.line, scale),
        across_mm=across_mm,
        length_mm=round(mark.length_mm, 2),
        width_mm=round(mark.width_mm, 2),
        from_end_m=_metres(max(roll.lines - box.end_line, 0), scale),
        from_left_edge_mm=round(across_mm - entry.edges[0] * scale.mm_per_px, 1),
        box_px=[box.x, box.line, box.width, box.lines],
        peak_px=[entry.peak_x, entry.peak_line],
        score=round(entry.score, 3),
        detectors=list(entry.detectors),
        class_=entry.name,
        harmless=entry.harmless,
        counts=counts,
        excused=excused,
        growing=entry.growing,
        confidence=entry.confidence,
        review=entry.review,
        reviewer=entry.reviewer,
        machine_class=entry.machine_name if entry.review and not entry.added else None,
        plain_class=entry.plain_name if entry.guess else None,
        points=unit_points(mark, rules) * len(units_taken(mark, rules)) * counts if four_point else None,
        severity=None if four_point else severity(mark, rules) if counts else "ignore",
        running=is_running(mark, rules),
        family=family,
        file=entry.file,
    )


def report_grade(grade: Grade, rules: Rules) -> GradeReport:
    has_minors = rules.scheme == "major-minor"
    return GradeReport(
        points=grade.points,
        points_per_100=grade.points_per_100,
        points_per_100_linear=grade.points_per_100_linear,
        verdict=grade.verdict,
        quality=grade.quality,
        seams=grade.seams,
        reasons=list(grade.reasons),
        rules=rules.name,
        scheme=rules.scheme,
        units=rules.units,
        minors=grade.minors if has_minors else None,
        minors_per_100=grade.minors_per_100 if has_minors else None,
    )


def report_overrides(roll: Roll, grade: Grade) -> list[OverrideReport]:
    return [
        OverrideReport(
            defect=entry.number,
            review=entry.review or "confirmed",
            machine_class=entry.machine_name,
            class_=entry.name,
            name=entry.reviewer,
            time=moment(entry.reviewed) if entry.reviewed else None,
        )
        for entry in find_overrides(roll, grade)
    ]


def _report_repeat(number: int, repeat: Repeat, scale: Scale) -> RepeatReport:
    first, last = repeat.members[0].box, repeat.members[-1].box
    return RepeatReport(
        family=number,
        period_m=round(repeat.period_mm / 1000, 4),
        start_m=_metres(first.line, scale),
        end_m=_metres(last.end_line, scale),
        across_mm=_across_mm(first, scale),
        defects=[entry.number for entry in repeat.members],
    )


def _selvedge_mm(widths_px: list[int | None], scale: Scale) -> float | None:
    known = [width for width in widths_px if width is not None]
    return round(max(known) * all(known) * scale.mm_per_px, 1) if known else None


def _notes(roll: Roll, cloth: Cloth, selvedges: tuple[float | None, float | None]) -> list[str]:
    notes = [f"{reason[0].upper()}{reason[1:]}." for reason in narrow_reason(cloth, roll.rules)]
    if not roll.style.width_mm and roll.rules.least_width is None:
        notes.append("The style knows no width, so the width rule was skipped.")
    if sides := [side for side, width in zip(("left", "right"), selvedges, strict=True) if width == 0]:
        notes.append(
            f"The cloth reached the border of the view at the {' and '.join(sides)}; nothing beyond was inspected."
        )
    return notes


def report_roll(roll: Roll) -> RollReport:
    scale, cloth, grade = roll.style.scale, measure(roll), grade_roll(roll)
    parts = [part for part in roll.stretches if part.kind == "cloth"]
    selvedges = (
        _selvedge_mm([p.left_selvedge for p in parts], scale),
        _selvedge_mm([p.right_selvedge for p in parts], scale),
    )
    repeats = [_report_repeat(number, repeat, scale) for number, repeat in enumerate(find_repeats(roll), 1)]
    family_of = {number: repeat.family for repeat in repeats for number in repeat.defects}
    pieces = [
        PieceReport(
            start_m=_metres(piece.line, scale),
            end_m=_metres(piece.end_line, scale),
            grade=report_grade(piece.grade, roll.rules),
        )
        for piece in find_pieces(roll)
    ]
    return RollReport(
        source=roll.source,
        style=roll.style.name,
        length_m=round(cloth.length_m, 4),
        inspected_m=round(cloth.inspected_m, 4),
        no_cloth_m=round(cloth.no_cloth_m, 4),
        by_hand_m=round(cloth.by_hand_m, 4),
        cut_out_m=round(cloth.cut_out_m, 4),
        width_mm=round(cloth.width_mm, 1),
        selvedges_mm=list(selvedges),
        notes=_notes(roll, cloth, selvedges) + measurement_notes(roll, cloth),
        gaps=[report_gap(gap, roll) for gap in roll.gaps],
        defects=[report_defect(entry, roll, family_of.get(entry.number)) for entry in roll.entries],
        families=repeats,
        pieces=pieces,
        metres=report_metres(roll, cloth),
        grade=report_grade(grade, roll.rules),
        overrides=report_overrides(roll, grade),
    )
