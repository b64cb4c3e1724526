"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import platformdirs
import typer

DEFAULT_DATA = platformdirs.user_state_path("weftscan")

Data = Annotated[Path, typer.Option("--data", envvar="WEFTSCAN_DATA", help="Where styles and rolls are kept.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")]
