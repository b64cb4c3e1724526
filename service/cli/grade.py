"""`weftscan grade`."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from weftscan.errors import InputError, refusing
from weftscan.service.cli.options import DEFAULT_DATA, Data, Decimal, Json
from weftscan.service.grading import grade
from weftscan.service.grading.coverage import Cloth, Width
from weftscan.service.grading.csv_table import DECIMAL_MARKS
from weftscan.service.grading.defect_list import read_marks
from weftscan.service.grading.rules import UNITS, load_rules
from weftscan.service.reports.build import report_grade
from weftscan.service.reports.terminal import grade_text


def command(
    file: Annotated[Path, typer.Argument(help="CSV with the columns position, length, width and class.")],
    length: Annotated[float, typer.Option(help="The roll's length, in m or yd.")],
    width: Annotated[float, typer.Option(help="Its usable width, in mm or in.")],
    units: Annotated[Literal["metric", "imperial"] | None, typer.Option(help="Default: those of --rules.")] = None,
    limit: Annotated[float | None, typer.Option(help="Points allowed per 100 m² or yd² (24 or 20).")] = None,
    rules: Annotated[str | None, typer.Option(help="A named rule set. Default: four-point.")] = None,
    decimal: Decimal = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:

    for option, value, most in (("--length", length, 1e6), ("--width", width, 1e5)):
        if not (math.isfinite(value) and 0 < value <= most):
            raise InputError(f"{option} {value:g}: it must be over 0 and at most {most:.0f}")
    if not units and not rules:
        raise InputError(f"{file}: say whether it is in --units metric or imperial")
    chosen = load_rules(rules or f"four-point-{units}", data)
    if units and units != chosen.units:
        raise InputError(f"--units {units}: the rule set {chosen.name!r} is {chosen.units}")
    with refusing("--limit"):
        chosen = chosen if limit is None else replace(chosen, limit=limit)
    marks = read_marks(file, chosen.units, length, DECIMAL_MARKS[decimal])
    length_m, width_mm = length * UNITS[chosen.units].length_m, width * UNITS[chosen.units].size_mm
    cloth = Cloth(length_m, width_mm, widths=(Width(0, length_m, width_mm),))
    result = report_grade(grade.grade(marks, cloth, chosen), chosen)
    print(result.to_json() if as_json else grade_text(result))
