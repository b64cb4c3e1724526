"""`weftscan rollers`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from weftscan.errors import refusing
from weftscan.files import read_start
from weftscan.service.cli.options import DEFAULT_DATA, Data, Decimal, Json
from weftscan.service.grading.csv_table import DECIMAL_MARKS
from weftscan.service.storage.rollers import load_rollers, replace_rollers
from weftscan.service.storage.store import Store
from weftscan.service.text import table


def command(
    file: Annotated[Path | None, typer.Argument(help="CSV with the columns roller and circumference_mm.")] = None,
    period: Annotated[float | None, typer.Option(metavar="MM", help="List only those that fit this repeat.")] = None,
    decimal: Decimal = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:

    with Store(data) as store:
        if file:
            with refusing(file):
                replace_rollers(store, read_start(file), DECIMAL_MARKS[decimal])
        known = load_rollers(store)
    rollers = known.rollers if period is None else known.matching(period)
    if as_json:
        sys.stdout.writelines(json.dumps(asdict(roller)) + "\n" for roller in rollers)
        return
    rows = [(roller.name, f"{roller.circumference_mm:.1f}", roller.loom) for roller in rollers]
    lines = table([("roller", "circumference mm", "loom"), *rows], "<><")
    print("\n".join(lines) if rollers else f"No {'such ' * (period is not None)}rollers in {data}")
