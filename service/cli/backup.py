"""`weftscan backup`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from weftscan.service.cli.options import DEFAULT_DATA, Data
from weftscan.service.storage.backup import back_up


def command(
    out: Annotated[Path | None, typer.Argument(help="A new folder. Default: one in DATA/backups.")] = None,
    data: Data = DEFAULT_DATA,
) -> None:

    out = out or data / "backups" / f"{datetime.now():%Y-%m-%d_%H%M%S}"
    back_up(data, out)
    print(out)
