"""`weftscan run`."""

from pathlib import Path
from typing import Annotated

import typer

from weftscan.service.cli.options import DEFAULT_DATA
from weftscan.service.daemon.config import Settings
from weftscan.service.daemon.config_file import load_config
from weftscan.service.daemon.launch import launch
from weftscan.service.daemon.processes import start_logging


def command(
    config: Annotated[Path, typer.Option(help="The settings; `weftscan config` prints an example.")],
    data: Annotated[Path | None, typer.Option(envvar="WEFTSCAN_DATA", help="Where styles and rolls are kept.")] = None,
) -> None:

    start_logging("keeper", chatty=True)
    settings = load_config(config)
    launch(
        Settings.model_validate({**dict(settings), "data": data or settings.data or DEFAULT_DATA, "file": config}),
        once=False,
        serve=True,
    )
