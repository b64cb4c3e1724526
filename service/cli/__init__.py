"""The `weftscan` command. Commands import what they need when they run, so that starting is quick."""

import gc
import os
import sys

import platformdirs
import typer

from drivers.errors import InputError
from service import VERSION
from service.cli import cloth, console, line, records, running

app = typer.Typer(
    help="Real-time fabric inspection.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (cloth, running, line, records, console):
    app.add_typer(group.commands)


def prepare_environment() -> None:
    """Settings that the numerical libraries read once, on import."""
    cache = os.environ.get("CACHE_DIRECTORY") or platformdirs.user_cache_dir("weftscan")
    os.environ.setdefault("NUMBA_CACHE_DIR", f"{cache}/numba-{VERSION}")
    for name in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[name] = "1"


def main() -> None:
    prepare_environment()
    # Importing the libraries makes half a million objects that last. Searching them for garbage, at the start, now
    # and then while running and again at the exit, would cost a fifth of a short command and spoil the latency.
    gc.set_threshold(200_000)
    try:
        app(prog_name="weftscan")
    except (InputError, OSError) as error:
        print("weftscan:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()
