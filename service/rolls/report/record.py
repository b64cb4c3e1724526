"""Everything that a certificate states, as JSON. The other forms are drawn from this."""

from dataclasses import asdict
from datetime import datetime

from service import VERSION
from service.rolls.grading import mark_of, severity, unit_points, units_taken
from service.rolls.store import Store
from service.rolls.summary import Json, roll_json

FORMAT = 1


def _moment(seconds: float | None) -> str | None:
    return None if seconds is None else datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


def full_record(store: Store, roll_id: int, revision: int, issued: float) -> Json:
    """Revision 0 is a draft."""
    roll = store.roll(roll_id)
    record, rules, mm_per_px = roll_json(roll), roll.rules, roll.style.scale.mm_per_px
    if roll.state != "ended":
        record["grade"] |= {"verdict": "incomplete", "reasons": ["the roll has not ended", *record["grade"]["reasons"]]}
    for entry, defect in zip(roll.entries, record["defects"], strict=True):
        mark = mark_of(entry, roll)
        defect |= {
            "label": entry.label,
            "counts": entry.counts,
            "from_end_m": round(max(roll.metres(roll.lines - entry.box.end_line), 0), 4),
            "from_left_edge_mm": round(defect["across_mm"] - entry.edges[0] * mm_per_px, 1),
        }
        if rules.scheme == "four-point":
            defect["points"] = unit_points(mark, rules) * len(units_taken(mark, rules)) * entry.counts
        else:
            defect["severity"] = severity(mark, rules) if entry.counts else "ignore"
    widths = [
        {
            "start_m": round(roll.metres(part.line), 3),
            "end_m": round(roll.metres(part.end_line), 3),
            "left_mm": round(part.left * mm_per_px, 1),
            "right_mm": round(part.right * mm_per_px, 1),
        }
        for part in roll.stretches
        if part.kind == "cloth"
    ]
    query = "SELECT DISTINCT classifier FROM defects WHERE roll = ? AND classifier IS NOT NULL ORDER BY 1"
    return {
        "format": FORMAT,
        "certificate": {"revision": revision, "issued": _moment(issued), "weftscan": VERSION},
        "roll": {"id": roll.id, "number": roll.number, "run": roll.run, "lot": roll.lot}
        | {"started": _moment(roll.started), "ended": _moment(roll.ended)},
        "rules": asdict(rules),
        "inspection": asdict(roll.style) | {"classifiers": [name for (name,) in store.db.execute(query, (roll_id,))]},
        "web_mm": round(store.row(roll_id)["width_px"] * mm_per_px, 1),
        **record,
        "widths": widths,
    }
