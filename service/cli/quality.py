"""`weftscan quality`."""

import sys
from datetime import datetime, time
from typing import Annotated, Literal

import typer

from weftscan.errors import InputError, refusing
from weftscan.service.cli.options import DEFAULT_DATA, Data, Json
from weftscan.service.progress import show
from weftscan.service.reports.quality import report_quality
from weftscan.service.reports.quality_text import quality_csv, quality_text
from weftscan.service.storage.store import Store
from weftscan.service.storage.tallies import Scope, count_behind, tally_next

DAY = ["%Y-%m-%d"]


def command(
    by: Annotated[Literal["loom", "style", "shift", "week", "roller"] | None, typer.Option(help="One table.")] = None,
    since: Annotated[datetime | None, typer.Option(formats=DAY, metavar="YYYY-MM-DD", help="The first day.")] = None,
    until: Annotated[datetime | None, typer.Option(formats=DAY, metavar="YYYY-MM-DD", help="The last day.")] = None,
    loom: Annotated[str, typer.Option(help="Only its rolls.")] = "",
    style: Annotated[str, typer.Option(help="Only its rolls.")] = "",
    shift: Annotated[str, typer.Option(help="Only its rolls.")] = "",
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:

    if as_csv and as_json:
        raise InputError("give --csv or --json, not both")
    if since and until and until < since:
        raise InputError("--until is before --since")
    with refusing("--since or --until"):
        first = since.timestamp() if since else None
        last = datetime.combine(until, time.max).timestamp() if until else None
    with Store(data) as store:
        while tally_next(store):
            show(f"Rolls left to count: {count_behind(store)}")
        show("")
        report = report_quality(store, Scope(first, last, loom, style, shift))
    if as_csv:
        sys.stdout.buffer.write(quality_csv(report, by))
    else:
        print(report.to_json() if as_json else quality_text(report, by))
