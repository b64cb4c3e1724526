"""`weftscan hold`."""

from typing import Annotated

import typer

from weftscan.service.cli.options import DEFAULT_DATA, Data, RollName
from weftscan.service.storage.store import Store
from weftscan.service.text import printable


def command(
    roll: RollName,
    release: Annotated[bool, typer.Option("--release", help="End the hold.")] = False,
    data: Data = DEFAULT_DATA,
) -> None:

    with Store(data) as store:
        header = store.header(store.find(roll))
        store.hold(header.id, not release)
    print(f"Run {header.run} of {printable(header.number)} is {'no longer ' * release}on hold")
