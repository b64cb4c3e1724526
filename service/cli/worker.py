"""`weftscan worker`."""

from pathlib import Path
from typing import Annotated

import typer

from weftscan.service.daemon.processes import WORKER, run_as


def command(
    connect: Annotated[str, typer.Option(metavar="ENDPOINT", help="The service's address: tcp://HOST:PORT.")],
    keys: Annotated[Path | None, typer.Option(help="The worker's folder from `weftscan keys`.")] = None,
) -> None:

    run_as(WORKER, connect, keys)
