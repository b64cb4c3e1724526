"""`weftscan cameras`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from weftscan.errors import InputError
from weftscan.service.cli.calibrate import FIELD_LINES, line_of, take_pictures
from weftscan.service.cli.options import Json
from weftscan.service.commissioning.calibrate import check_up


def command(
    device_class: Annotated[str | None, typer.Option(help="List all cameras of BaslerGigE or BaslerCamEmu.")] = None,
    config: Annotated[Path | None, typer.Option(help="Check this line's light and focus; exit 1 on a fault.")] = None,
    as_json: Json = False,
) -> None:

    if config is None:
        from weftscan.drivers.cameras.basler.device import list_cameras

        if device_class not in ("BaslerGigE", "BaslerCamEmu"):
            raise InputError(
                "give --device-class BaslerGigE or BaslerCamEmu to list cameras, or --config to check them"
            )
        found = list_cameras(device_class)
        for camera in found:
            typer.echo(json.dumps(camera) if as_json else "  ".join(camera.values()))
        if not found:
            typer.echo("No cameras found: check their power, the cables and the ports' addresses.", err=True)
        return

    checkups = check_up(take_pictures(line_of(config), FIELD_LINES))
    for number, checkup in enumerate(checkups):
        text = (
            f"camera {number}: grey {checkup.grey:.0f}, {checkup.saturated_share:.0%} saturated, "
            f"focus {' / '.join(f'{third:.1f}' for third in checkup.focus)}: {', '.join(checkup.advice) or 'good'}"
        )
        typer.echo(json.dumps({"camera": number, **asdict(checkup)}) if as_json else text)
    if any(checkup.advice for checkup in checkups):
        raise typer.Exit(1)
