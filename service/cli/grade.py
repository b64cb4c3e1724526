"""`weftscan grade`."""

from pathlib import Path
from typing import Annotated

import typer

from weftscan.service.cli.defect_lists import Limit, RuleOptions, UnitsName, read_list
from weftscan.service.cli.options import DEFAULT_DATA, Data, Decimal, Json
from weftscan.service.grading.grade import grade_list
from weftscan.service.reports.build import report_grade
from weftscan.service.reports.terminal import grade_text


def command(
    file: Annotated[Path, typer.Argument(help="CSV with the columns position, length, width and class.")],
    length: Annotated[float, typer.Option(help="The roll's length, in m or yd.")],
    width: Annotated[float, typer.Option(help="Its usable width, in mm or in.")],
    units: UnitsName = None,
    limit: Limit = None,
    rules: Annotated[str | None, typer.Option(help="A named rule set. Default: four-point.")] = None,
    decimal: Decimal = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:

    options = RuleOptions(rules, units, limit, data)
    marks, doubts, length_m, width_mm, chosen = read_list(file, length, width, options, decimal)
    result = report_grade(grade_list(marks, length_m, width_mm, chosen).with_doubts(doubts), chosen)
    print(result.to_json() if as_json else grade_text(result))
