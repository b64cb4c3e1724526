"""`weftscan backup`."""

import os
from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from weftscan.errors import InputError
from weftscan.service.cli.options import DEFAULT_DATA, Data
from weftscan.service.daemon.machine_files import machine_files, settings_of
from weftscan.service.storage.backup import back_up


def command(
    out: Annotated[Path | None, typer.Argument(help="A new folder. Default: one in DATA/backups.")] = None,
    config: Annotated[
        Path | None, typer.Option(help="The settings to copy too. Default: those that the daemon last ran with.")
    ] = None,
    data: Data = DEFAULT_DATA,
) -> None:

    out = out or data / "backups" / f"{datetime.now():%Y-%m-%d_%H%M%S}"
    others, faults = {}, []
    if settings := config or settings_of(data):
        try:
            others = machine_files(settings)
        except (InputError, OSError) as error:
            faults.append(str(error))
    readable = {place: path for place, path in others.items() if os.access(path, os.R_OK)}
    faults += [f"{path}: Permission denied" for place, path in others.items() if place not in readable]
    back_up(data, out, readable)  # the records are worth having, whatever is amiss with the settings
    print(out)
    if faults:
        raise InputError(f"{'; '.join(faults)}; the backup has the data, but not all the settings")
