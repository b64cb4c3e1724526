"""`weftscan metres`."""

import sys
from typing import Annotated

import typer

from weftscan.service.cli.options import DEFAULT_DATA, Data, RollName
from weftscan.service.reports.metres import metres_csv, stored_report
from weftscan.service.storage.store import Store


def command(
    roll: RollName,
    data: Data = DEFAULT_DATA,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object a metre.")] = False,
) -> None:

    with Store(data) as store:
        record, metres, _ = stored_report(store, store.find(roll))
    if as_json:
        sys.stdout.writelines(f"{metre.to_json()}\n" for metre in metres)
    else:
        sys.stdout.buffer.write(metres_csv(record, metres))
