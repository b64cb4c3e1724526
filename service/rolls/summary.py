"""A roll as JSON. Positions are metres from the roll's start and millimetres from web column 0."""

from typing import Any

from drivers.camera import Scale
from service.model import Gap
from service.rolls.coverage import measure
from service.rolls.families import Family, find_families
from service.rolls.grading import Grade, grade_roll, is_running, mark_of
from service.rolls.pieces import Piece, find_pieces
from service.rolls.roll import Entry, Roll
from service.rolls.rules import Rules

Json = dict[str, Any]


def _metres(lines: float, scale: Scale) -> float:
    return round(lines * scale.mm_per_line / 1000, 4)


def gap_json(gap: Gap, scale: Scale) -> Json:
    return {
        "start_m": _metres(gap.box.line, scale),
        "end_m": _metres(gap.box.end_line, scale),
        "from_mm": round(gap.box.x * scale.mm_per_px, 1),
        "to_mm": round(gap.box.end_x * scale.mm_per_px, 1),
        "length_known": gap.length_known,
        "cause": gap.cause,
    }


def entry_json(entry: Entry, scale: Scale) -> Json:
    box = entry.box
    record: Json = {
        "number": entry.number,
        "position_m": _metres(box.line, scale),
        "across_mm": round((box.x + box.width / 2) * scale.mm_per_px, 1),
        "length_mm": round(box.lines * scale.mm_per_line, 2),
        "width_mm": round(box.width * scale.mm_per_px, 2),
        "box_px": [box.x, box.line, box.width, box.lines],
        "peak_px": [entry.peak_x, entry.peak_line],
        "score": round(entry.score, 3),
        "detectors": list(entry.detectors),
        "class": entry.name,
    }
    if entry.file:
        record["file"] = entry.file
    if entry.guess:
        record |= {"plain_class": entry.plain_name, "confidence": entry.confidence, "harmless": entry.harmless}
    if entry.review:
        machine_name = None if entry.added else entry.machine_name
        record |= {"review": entry.review, "reviewer": entry.reviewer, "machine_class": machine_name}
    return record


def grade_json(grade: Grade, rules: Rules) -> Json:
    record: Json = {"points": grade.points, "points_per_100": grade.points_per_100, "verdict": grade.verdict}
    if rules.scheme == "major-minor":
        record |= {"minors": grade.minors, "minors_per_100": grade.minors_per_100}
    return record | {"reasons": list(grade.reasons), "rules": rules.name, "scheme": rules.scheme, "units": rules.units}


def _piece_json(piece: Piece, roll: Roll) -> Json:
    start_m, end_m = (_metres(line, roll.style.scale) for line in (piece.line, piece.end_line))
    return {"start_m": start_m, "end_m": end_m, "grade": grade_json(piece.grade, roll.rules)}


def _family_json(number: int, family: Family, scale: Scale) -> Json:
    first, last = family.members[0], family.members[-1]
    return {
        "family": number,
        "period_m": round(family.period_mm / 1000, 4),
        "start_m": _metres(first.box.line, scale),
        "end_m": _metres(last.box.end_line, scale),
        "across_mm": entry_json(first, scale)["across_mm"],
        "defects": [entry.number for entry in family.members],
    }


def roll_json(roll: Roll) -> Json:
    scale, cloth = roll.style.scale, measure(roll)
    defects = {entry.number: entry_json(entry, scale) for entry in roll.entries}
    for entry in roll.entries:
        if is_running(mark_of(entry, roll), roll.rules):
            defects[entry.number]["running"] = True
    families = [_family_json(number, family, scale) for number, family in enumerate(find_families(roll), 1)]
    for family in families:
        for number in family["defects"]:
            defects[number]["family"] = family["family"]
    return {
        "source": roll.source,
        "style": roll.style.name,
        "length_m": round(cloth.length_m, 4),
        "inspected_m": round(cloth.inspected_m, 4),
        "no_cloth_m": round(cloth.no_cloth_m, 4),
        "width_mm": round(cloth.width_mm, 1),
        "gaps": [gap_json(gap, scale) for gap in roll.gaps],
        "defects": list(defects.values()),
        "families": families,
        "pieces": [_piece_json(piece, roll) for piece in find_pieces(roll)],
        "grade": grade_json(grade_roll(roll), roll.rules),
    }
