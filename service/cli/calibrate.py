"""`weftscan calibrate`. Stop the service first: a camera has one master."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from weftscan.errors import InputError
lazy from weftscan.drivers.calibration import load_calibration, save_calibration
lazy from weftscan.drivers.line import LineSettings
lazy from weftscan.drivers.source import Calibration
lazy from weftscan.errors import refusing
lazy from weftscan.files import write_atomically
lazy from weftscan.kernels.jit import U8
lazy from weftscan.service.commissioning.calibrate import (
    with_background,
    with_bright,
    with_dark,
    with_length,
    with_target,
)
lazy from weftscan.service.commissioning.pictures import Subject, take_pictures
lazy from weftscan.service.commissioning.target import SPAN_MM, target_pdf
lazy from weftscan.service.daemon.config_file import load_config
lazy from weftscan.service.sources import open_source

command = typer.Typer(no_args_is_help=True)

Config = Annotated[Path, typer.Option(help="The service's TOML file; its [line] says which cameras.")]
FIELD_LINES = 1024


def line_of(config: Path) -> LineSettings:
    if (line := load_config(config).line) is None:
        raise InputError(f"{config}: has no [line]")
    return line


def _stored(line: LineSettings) -> Calibration:
    """What is known so far: the calibration file, or else the geometry on paper."""
    if line.calibration is None or not line.calibration.exists():
        return open_source(line.recording).calibration if line.recording else line.planned()
    stored = load_calibration(line.calibration)
    if not line.recording and [c.width_px for c in stored.cameras] != [line.camera_px] * len(line.cameras):
        raise InputError(f"{line.calibration}: is for other cameras than this line's; remove it to start again")
    return stored


def pictures_of(line: LineSettings, subject: Subject, lines: int = FIELD_LINES) -> list[U8]:
    logging.getLogger("weftscan.drivers.cameras").setLevel(logging.ERROR)  # a fault ends the command, which names it

    def started() -> None:
        if subject == "target":
            typer.echo(f"Run the sheets under the cameras now; {lines} lines are taken.", err=True)

    return take_pictures(line, subject, lines, started)


def _update(config: Path, step: Callable[[LineSettings, Calibration], Calibration]) -> None:
    line = line_of(config)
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


@command.command()
def sheets(out: Path, count: Annotated[int, typer.Option(min=1, max=7, help="One fewer than cameras.")] = 2) -> None:
    """Write the target as a PDF to print."""
    with refusing(out):
        write_atomically(out, target_pdf(count))


@command.command()
def dark(config: Config) -> None:
    """Take the dark field, with the lenses capped."""
    _update(config, lambda line, known: with_dark(known, pictures_of(line, "dark")))


@command.command()
def bright(config: Config) -> None:
    """Take the bright field, on a plain light surface that is kept moving."""
    _update(config, lambda line, known: with_bright(known, pictures_of(line, "bright")))


@command.command()
def background(config: Config) -> None:
    """Take the background, with the lamp on and no cloth in view."""
    _update(config, lambda line, known: with_background(known, pictures_of(line, "background")))


@command.command()
def target(
    config: Config,
    lines: Annotated[int, typer.Option(min=512, max=32768, help="How many lines to look for the sheets in.")] = 8192,
    row_mm: Annotated[
        float | None, typer.Option(min=200, max=300, help="A printed row of markers as you measured it.")
    ] = None,
) -> None:
    """Measure overlaps, offsets and scale. Start it while the machine stands, then run the sheets through."""
    printed_scale = (row_mm or SPAN_MM) / SPAN_MM
    _update(config, lambda line, known: with_target(known, pictures_of(line, "target", lines), printed_scale))


@command.command()
def length(
    config: Config,
    measured_m: Annotated[float, typer.Option(help="A roll's true length.")],
    reported_m: Annotated[float, typer.Option(help="The length in its record.")],
) -> None:
    """Correct the millimetres a line from a measured length."""
    _update(config, lambda _, known: with_length(known, measured_m, reported_m))
