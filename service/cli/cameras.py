"""`weftscan cameras`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from weftscan.drivers.line import EMULATOR, SIMULATED
from weftscan.errors import InputError
from weftscan.service.cli.calibrate import line_of, pictures_of
from weftscan.service.cli.options import Json
from weftscan.service.commissioning.calibrate import check_up
lazy from weftscan.drivers.cameras.basler.device import UNREACHABLE, list_cameras
lazy from weftscan.simulators.rehearsal import CAMERAS


def command(
    device_class: Annotated[str | None, typer.Option(help="List all of BaslerGigE, BaslerCamEmu or simulated.")] = None,
    config: Annotated[Path | None, typer.Option(help="Check this line's light and focus; exit 1 on a fault.")] = None,
    as_json: Json = False,
) -> None:
    if config is None:
        _list(device_class, as_json)
        return
    checkups = check_up(pictures_of(line_of(config), "cloth"))
    for number, checkup in enumerate(checkups):
        text = (
            f"camera {number}: grey {checkup.grey:.0f}, {checkup.saturated_share:.0%} saturated, "
            f"focus {' / '.join(f'{third:.1f}' for third in checkup.focus)}: {', '.join(checkup.advice) or 'good'}"
        )
        typer.echo(json.dumps({"camera": number, **asdict(checkup)}) if as_json else text)
    if any(checkup.advice for checkup in checkups):
        raise typer.Exit(1)


def _list(device_class: str | None, as_json: bool) -> None:
    if device_class not in ("BaslerGigE", EMULATOR, SIMULATED):
        raise InputError(
            f"give --device-class BaslerGigE, {EMULATOR} or {SIMULATED} to list cameras, or --config to check them"
        )
    found = CAMERAS if device_class == SIMULATED else list_cameras(device_class)
    for camera in found:
        note = "" if camera.reachable else f"  unreachable, {UNREACHABLE}"
        text = f"{camera.serial}  {camera.model}  {camera.address}{note}"
        typer.echo(json.dumps(asdict(camera)) if as_json else text)
    if not found:
        typer.echo("No cameras found: check their power, the cables and the ports' addresses.", err=True)
    if not (found and all(camera.reachable for camera in found)):
        raise typer.Exit(1)
