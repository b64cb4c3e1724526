"""The `weftscan` command. Each subcommand is the `command` of a module, and only the one that runs is imported."""

import gc
import importlib
import sys
from typing import Annotated

import typer

from weftscan import VERSION
from weftscan.errors import InputError
from weftscan.service.environment import prepare_environment

COMMANDS = {
    "demo": "Simulate a short roll, teach its style, replay it at 80 m/min and compare with the planted defects.",
    "teach": "Learn a style from ordinary cloth, which may hold defects.",
    "styles": "List styles, or save a new version of one with other settings or from its reviews.",
    "inspect": "Inspect each source as one roll.",
    "evaluate": "Score a style on marked images, or teach and score a whole set. An image with no mask is clean.",
    "bench": "Measure the greatest line speed that this computer holds, and the time of each stage.",
    "simulate": "Write a recording of simulated cloth with planted defects.",
    "replay": "Play a recording through acquisition, the workers and the keeper, then print the roll.",
    "run": "Run the daemon until it is stopped.",
    "status": "Say what the daemon is doing. Exits with 3 if none is running.",
    "worker": "Run one worker.",
    "compile": "Compile the kernels now, so that the first start does not have to.",
    "keys": "Make the keys for workers on other machines.",
    "config": "Write a commented settings file, or check one that exists.",
    "cameras": "List cameras, or check the light and focus of a line's.",
    "calibrate": "Calibrate the cameras: sheets, dark, bright, background, target, then length.",
    "rolls": "List the stored rolls, newest first.",
    "report": "Write a roll's certificate as HTML, PDF, CSV and JSON.",
    "metres": "Print a roll's width, shade, skew, bow and density for each metre, as CSV.",
    "gaps": "List a roll's gaps, or close them as inspected by hand or cut out.",
    "sign": "List the reviews to which a roll owes its grade, or put a name to them.",
    "orders": "Import the ERP's order list, list its orders, or give a roll to one.",
    "lot": "Report on a lot, an order or a shipment: its mean, and its rolls by shade.",
    "quality": "Say where faults come from: by loom, style, shift, week and roller.",
    "rollers": "List the mill's rollers, or replace them with those of a file.",
    "hold": "Keep a roll's pictures and recordings from being deleted.",
    "grade": "Grade a defect list kept in a spreadsheet.",
    "cut": "Plan where to cut a roll for the most first quality, and issue the pieces.",
    "classes": "Train and try the defect classifier.",
    "backup": "Copy the stored data to a folder that --data can use. The service may keep running.",
    "users": "Who may log in to the console.",
    "child": "",  # with no summary, it is hidden
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"weftscan {VERSION}")
        raise typer.Exit


def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Real-time fabric inspection."""


def _app(chosen: str | None) -> typer.Typer:
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for name, summary in COMMANDS.items():
        command = importlib.import_module(f"{__name__}.{name}").command if name == chosen else lambda: None
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=summary)
        else:
            app.command(name, help=summary, hidden=not summary)(command)
    return app


def main() -> None:
    prepare_environment()
    # Importing the libraries makes half a million objects that last. Searching them for garbage, at the start, now
    # and then while running and again at the exit, would cost a fifth of a short command and spoil the latency.
    gc.set_threshold(200_000)
    try:
        _app(next((word for word in sys.argv[1:] if word in COMMANDS), None))(prog_name="weftscan")
    except (InputError, OSError) as error:
        print("weftscan:", *str(error).splitlines(), file=sys.stderr)
        sys.exit(2)
    finally:
        gc.freeze()
