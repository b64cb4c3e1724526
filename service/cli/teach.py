"""`weftscan teach`."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from weftscan.errors import InputError, refusing
from weftscan.files import write_atomically
from weftscan.service import api
from weftscan.service.cli.options import DEFAULT_DATA, Data, Json, MmPerLine, MmPerPx, Sources
from weftscan.service.cli.styles import sees, style_facts
from weftscan.service.progress import show
from weftscan.service.sources import open_source, scale_note
from weftscan.service.storage.styles import Styles
from weftscan.service.styles.style import Style
from weftscan.service.teaching.teach_plot import teach_plot
from weftscan.service.text import printable, table
from weftscan.service.versions import check_name

ENOUGH_M2 = 2.0


def command(
    name: Annotated[str, typer.Argument(metavar="STYLE")],
    sources: Sources,
    false_per_100m: Annotated[
        float, typer.Option("--false-per-100m", min=0.001, max=100, help="False entries allowed in 100 m of full web.")
    ] = 1.0,
    mm_per_px: MmPerPx = None,
    mm_per_line: MmPerLine = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    check_name(name)
    if Path(name).suffix and os.path.isfile(name):
        raise InputError(f"{name}: is a file; the style's name comes first")
    lesson = api.learn(name, [*sources], mm_per_px, mm_per_line, false_per_100m, show)
    style, fit = api.save_style(lesson.style, name, data), lesson.fit
    if note := _forgotten_note(Styles(data), style):
        print(note, file=sys.stderr)
    picture = Styles(data).path(name, style.version).with_suffix(".png")
    with refusing(data):
        write_atomically(picture, teach_plot(style, fit))
    facts = style_facts(style) | {
        "extrapolated": round(fit.windows_in_budget / fit.windows, 1),
        "cast_out": round(fit.cast_out, 4),
        "natural_marks_per_m2": round(fit.natural_per_m2),
        "tried_on_unseen_cloth": lesson.tried_on_unseen_cloth,
        "picture": str(picture),
        "advice": lesson.advice,
    }
    if note := scale_note(open_source(sources[0], mm_per_px, mm_per_line), mm_per_px, mm_per_line):
        print(note, file=sys.stderr)
    print(json.dumps(facts) if as_json else _lesson_text(style, facts))


def _forgotten_note(styles: Styles, style: Style) -> str:
    before = styles.newest_sound(style.name, style.version)
    if style.quiet_marks or not (before and before.quiet_marks):
        return ""
    return "What the style had learnt from review is not kept, because the scale has changed."


def _lesson_text(style: Style, facts: dict[str, Any]) -> str:
    axes = zip(facts["repeat_px"], ("across", "along"), strict=True)
    repeat = ", ".join(f"{px:.1f} px {axis}" if px else f"none {axis}" for px, axis in axes)
    reach = f"{facts['extrapolated']:,.0f} times the cloth seen" if facts["extrapolated"] > 1 else "not at all"
    rows = [
        ["Repeat", repeat if any(facts["repeat_px"]) else "none found"],
        ["Width", f"{style.width_mm:g} mm" if style.width_mm else "not known, so the width rule is skipped"],
        ["Background", f"grey {style.look.background.grey:.0f}" if style.look.background else "none in view"],
        ["Cloth", f"{style.taught_m2:.3g} m² fitted; {facts['cast_out']:.1%} was cast out as defects"],
        ["Thresholds", f"for {style.false_per_100m:g} false in 100 m of full web, extrapolated {reach}"],
        ["Nature", f"{facts['natural_marks_per_m2']} fine marks a m² were learnt as the cloth's own"],
        ["Sees", sees(style) + ("" if facts["tried_on_unseen_cloth"] else " (too little cloth to keep some back)")],
    ]
    if pattern := facts["pattern"]:
        sizes = (f"{mm:g} mm {key.removesuffix('_mm')}" for key, mm in pattern.items() if mm)
        rows.insert(0, ["Pattern", ", ".join(sizes) or "stripes with no repeat across"])
    if style.taught_m2 < ENOUGH_M2:
        rows.append(
            ["Too little", f"for whole rolls, teach on {ENOUGH_M2:g} m² or more, so that rarer specks are learnt"]
        )
    if style.look.bad_columns:
        rows.append(["Bad columns", ", ".join(map(str, style.look.bad_columns))])
    if style.quiet_marks:
        rows.append(["Review", f"keeps what it learnt from {style.learnt_dismissals} dismissals"])
    rows.append(["Picture", facts["picture"]])
    lines = [printable(f"Style {style.name}, version {style.version}"), *(f"  {line}" for line in table(rows, "<<"))]
    if not style.can_pass:
        lines.append(f"It misses {' and '.join(style.unseen_flaws)}, so no roll can pass with it.")
    return "\n".join(lines + [facts["advice"]] * bool(facts["advice"]))
