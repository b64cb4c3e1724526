"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from weftscan.service.environment import default_data

DEFAULT_DATA = default_data()

Data = Annotated[Path, typer.Option("--data", envvar="WEFTSCAN_DATA", help="Where styles and rolls are kept.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
Sources = Annotated[list[str], typer.Argument(help="Recordings, images, folders of strips or sim: rolls.")]
MmPerPx = Annotated[float | None, typer.Option(help="The scale of images across the cloth.  [default: 0.14]")]
MmPerLine = Annotated[float | None, typer.Option(help="Their scale along it.  [default: the same]")]
Threshold = Annotated[float | None, typer.Option(help="List scores from this up; 1 is the taught threshold.")]
OneDetector = Annotated[str | None, typer.Option(metavar="DETECTOR", help="Run one alone, such as rccr or low-rank.")]
Decimal = Annotated[Literal["point", "comma"] | None, typer.Option(help="Needed only if the file leaves it open.")]
Serve = Annotated[bool, typer.Option("--serve", help="Serve the console and /metrics on loopback.")]
Port = Annotated[int | None, typer.Option(min=1, max=65535, help="The console's port.")]
RollName = Annotated[str, typer.Argument(metavar="ROLL", help="A roll number, or NUMBER#RUN for an earlier run.")]
