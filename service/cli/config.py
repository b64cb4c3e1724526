"""`weftscan config`."""

from pathlib import Path
from typing import Annotated

import typer

from weftscan.drivers.line import check_capacity
from weftscan.errors import InputError, refusing
from weftscan.service.cli.options import DEFAULT_DATA
from weftscan.service.daemon.config_file import example_config, load_config
from weftscan.service.outputs.opcua import check_opcua
from weftscan.service.sources import line_calibration
lazy from weftscan.service.grading.rules import load_rules
lazy from weftscan.service.storage.styles import Styles


def command(
    file: Annotated[Path | None, typer.Argument(help="Without it, the example is printed.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Check the file instead of writing it.")] = False,
    data: Annotated[
        Path | None, typer.Option(envvar="WEFTSCAN_DATA", help="Where its style and rule set are, if not as it says.")
    ] = None,
) -> None:

    if file is None and check:
        raise InputError("--check needs a file")
    if file is None:
        print(example_config(), end="")
    elif check or file.exists():
        settings = load_config(file)
        line, data = settings.line, data or settings.data or DEFAULT_DATA
        assert line is not None
        load_rules(settings.rolls.rules, data)
        if settings.style:
            Styles(data).load(settings.style)
        if settings.opcua:
            check_opcua(settings.opcua, data)
        if line.calibration and not line.recording and not line.calibration.exists():
            check_capacity(line, line.planned())
            print(f"{file}: valid; `weftscan calibrate` has yet to write {line.calibration}")
        else:
            line_calibration(line)
            print(f"{file}: valid")
        if (folder := settings.export.folder) and not folder.is_dir():
            print(f"{file}: exports will wait until the folder {folder} is mounted or made")
    else:
        with refusing(file):
            file.write_text(example_config())
        print(f"{file}: written; fill in [line]")
