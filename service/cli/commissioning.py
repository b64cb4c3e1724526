"""Commands that find, check and calibrate the cameras. Stop the service first: a camera has one master."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drivers.errors import InputError
from service.cli.options import Json

if TYPE_CHECKING:
    from drivers.camera import Calibration
    from drivers.line import LineSettings
    from kernels.jit import U8

commands = typer.Typer()
calibrate = typer.Typer(help="Calibrate the cameras: sheets, dark, bright, target, then length.", no_args_is_help=True)
commands.add_typer(calibrate, name="calibrate")

Config = Annotated[Path, typer.Option(help="The service's TOML file; its [line] says which cameras.")]
FIELD_LINES = 1024


def _line(config: Path) -> "LineSettings":
    from service.daemon.config_file import load_config

    if (line := load_config(config).line) is None:
        raise InputError(f"{config}: has no [line]")
    return line


def _stored(line: "LineSettings") -> "Calibration":
    """What is known so far: the calibration file, or else the geometry on paper."""
    from drivers.calibration import load_calibration
    from service.cli.sources import open_source

    if line.calibration is None or not line.calibration.exists():
        return open_source(line.recording).calibration if line.recording else line.planned()
    stored = load_calibration(line.calibration)
    if not line.recording and [c.width_px for c in stored.cameras] != [line.camera_px] * len(line.cameras):
        raise InputError(f"{line.calibration}: is for other cameras than this line's; remove it to start again")
    return stored


def _pictures(line: "LineSettings", lines: int, moving: bool = False) -> "list[U8]":
    from drivers.basler.cameras import Cameras
    from service.acquisition.calibrate import capture
    from service.cli.sources import open_cameras

    # With no overlap assumed, the driver does not shift cameras to fit a geometry that is not yet known.
    setup = line.model_copy(update={"trigger": "encoder" if moving else "free run"})
    source = open_cameras(setup, calibration=line.planned(overlap_px=0))
    if isinstance(source, Cameras):
        source.start_all()
    if moving:
        typer.echo(f"Run the sheets under the cameras now; {lines} lines are taken.", err=True)
    return capture(source, lines)


def _update(config: Path, step: "Callable[[LineSettings, Calibration], Calibration]") -> None:
    from drivers.calibration import save_calibration

    line = _line(config)
    if line.calibration is None:
        raise InputError(f"{config}: [line] names no calibration file")
    calibration = step(line, _stored(line))
    save_calibration(line.calibration, calibration)
    scale = calibration.scale
    typer.echo(
        f"{line.calibration}: {scale.mm_per_px:.5f} mm a pixel, {scale.mm_per_line:.5f} mm a line, "
        f"a view of {calibration.width_px * scale.mm_per_px:.0f} mm"
    )
    for number, camera in enumerate(calibration.cameras):
        flat = (
            "no bright field yet" if camera.gain is None else f"gain {camera.gain.min():.2f} to {camera.gain.max():.2f}"
        )
        typer.echo(f"camera {number}: from column {camera.x_px}, offset {camera.offset_lines} lines, {flat}")


@commands.command()
def cameras(
    device_class: Annotated[str | None, typer.Option(help="List all cameras of BaslerGigE or BaslerCamEmu.")] = None,
    config: Annotated[Path | None, typer.Option(help="Check this line's light and focus; exit 1 on a fault.")] = None,
    as_json: Json = False,
) -> None:
    """List cameras, or check the light and focus of a line's."""
    import json
    from dataclasses import asdict

    if config is None:
        from drivers.basler.device import list_cameras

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
    from service.acquisition.calibrate import check_up

    checkups = check_up(_pictures(_line(config), FIELD_LINES))
    for number, checkup in enumerate(checkups):
        text = (
            f"camera {number}: grey {checkup.grey:.0f}, {checkup.saturated_share:.0%} saturated, "
            f"focus {' / '.join(f'{third:.1f}' for third in checkup.focus)}: {', '.join(checkup.advice) or 'good'}"
        )
        typer.echo(json.dumps({"camera": number, **asdict(checkup)}) if as_json else text)
    if any(checkup.advice for checkup in checkups):
        raise typer.Exit(1)


@calibrate.command()
def sheets(out: Path, count: Annotated[int, typer.Option(min=1, max=7, help="One fewer than cameras.")] = 2) -> None:
    """Write the target as a PDF to print."""
    from drivers.checked import refusing
    from drivers.files import write_atomically
    from service.acquisition.target import target_pdf

    with refusing(out):
        write_atomically(out, target_pdf(count))


@calibrate.command()
def dark(config: Config) -> None:
    """Take the dark field, with the lenses capped."""
    from service.acquisition.calibrate import with_dark

    _update(config, lambda line, known: with_dark(known, _pictures(line, FIELD_LINES)))


@calibrate.command()
def bright(config: Config) -> None:
    """Take the bright field, on a plain light surface that is kept moving."""
    from service.acquisition.calibrate import with_bright

    _update(config, lambda line, known: with_bright(known, _pictures(line, FIELD_LINES)))


@calibrate.command()
def target(
    config: Config,
    lines: Annotated[int, typer.Option(min=512, max=32768, help="How many lines to look for the sheets in.")] = 8192,
    row_mm: Annotated[
        float | None, typer.Option(min=200, max=300, help="A printed row of markers as you measured it.")
    ] = None,
) -> None:
    """Measure overlaps, offsets and scale. Start it while the machine stands, then run the sheets through."""
    from service.acquisition.calibrate import with_target
    from service.acquisition.target import SPAN_MM

    printed_scale = (row_mm or SPAN_MM) / SPAN_MM
    _update(config, lambda line, known: with_target(known, _pictures(line, lines, moving=True), printed_scale))


@calibrate.command()
def length(
    config: Config,
    measured_m: Annotated[float, typer.Option(help="A roll's true length.")],
    reported_m: Annotated[float, typer.Option(help="The length in its record.")],
) -> None:
    """Correct the millimetres a line from a measured length."""
    from service.acquisition.calibrate import with_length

    _update(config, lambda _, known: with_length(known, measured_m, reported_m))
