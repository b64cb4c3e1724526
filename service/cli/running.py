"""Commands that run the service."""

import contextlib
import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from drivers.errors import InputError
from service.cli import children
from service.cli.options import DEFAULT_DATA, Data, Json

commands = typer.Typer()
commands.add_typer(children.commands)

Serve = Annotated[bool, typer.Option("--serve", help="Serve the console and /metrics on loopback.")]
Port = Annotated[int | None, typer.Option(min=1, max=65535, help="The console's port.")]


@commands.command()
def demo(
    serve: Serve = False,
    port: Port = None,
    data: Annotated[Path | None, typer.Option(help="Keep the style and the rolls here.")] = None,
) -> None:
    """Simulate a short roll, teach its style, replay it at 80 m/min and compare with the planted defects."""
    from service.cli.demo import run_demo

    run_demo(data, serve, port)


@commands.command()
def replay(
    recording: str,
    style: Annotated[str, typer.Option(help="The style to inspect with.")],
    speed: Annotated[str, typer.Option(metavar="M_PER_MIN|max", help="Only `max` waits for the workers.")] = "80",
    workers: Annotated[int, typer.Option(min=1, max=64)] = 2,
    loop: Annotated[int, typer.Option(min=1, help="Play it this many times as one roll.")] = 1,
    through: Annotated[
        str | None, typer.Option(metavar="pylon-emulator", help="Send it through the camera driver.")
    ] = None,
    faults: Annotated[Path | None, typer.Option(help="A script of camera faults and speeds.")] = None,
    listen: Annotated[str | None, typer.Option(help="A loopback address at which more workers may join.")] = None,
    serve: Serve = False,
    port: Port = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Play a recording through acquisition, the workers and the keeper, then print the roll."""
    from service.cli.replay import play, replay_config
    from service.rolls.printing import roll_text

    played = {
        "source": recording,
        "speed_m_per_min": _speed(speed),
        "loops": loop,
        "through": through,
        "faults": faults,
    }
    record = play(replay_config(data, style, played, {"count": workers, "listen": listen}, port), serve or bool(port))
    print(json.dumps(record) if as_json else roll_text(record))


@commands.command()
def run(
    config: Annotated[Path, typer.Option(help="The settings; `weftscan config` prints an example.")],
    data: Annotated[Path | None, typer.Option(envvar="WEFTSCAN_DATA", help="Where styles and rolls are kept.")] = None,
) -> None:
    """Run the daemon until it is stopped."""
    from service.daemon.config import Settings
    from service.daemon.config_file import load_config
    from service.daemon.launch import launch
    from service.daemon.processes import start_logging

    start_logging("keeper", chatty=True)
    settings = load_config(config)
    launch(
        Settings.model_validate({**dict(settings), "data": data or settings.data or DEFAULT_DATA}),
        once=False,
        serve=True,
    )


@commands.command()
def worker(
    connect: Annotated[str, typer.Option(metavar="ENDPOINT", help="The service's address: tcp://HOST:PORT.")],
    keys: Annotated[Path | None, typer.Option(help="The worker's folder from `weftscan keys`.")] = None,
) -> None:
    """Run one worker."""
    from service.daemon.processes import settle_in

    settle_in("worker")
    from service.daemon.worker import work

    work(connect, keys)


@commands.command()
def keys(folder: Path) -> None:
    """Make the keys for workers on other machines."""
    from service.daemon.keys import make_keys

    make_keys(folder)
    print(f"Give {folder / 'service'} to the daemon as `keys`, and copy {folder / 'worker'} to each worker's machine.")


@commands.command("config")
def write_or_check_config(
    file: Annotated[Path | None, typer.Argument(help="Without it, the example is printed.")] = None,
    check: Annotated[bool, typer.Option("--check", help="Check the file instead of writing it.")] = False,
    data: Annotated[
        Path | None, typer.Option(envvar="WEFTSCAN_DATA", help="Where its style and rule set are, if not as it says.")
    ] = None,
) -> None:
    """Write a commented settings file, or check one. A file that exists is checked, never overwritten."""
    from drivers.checked import refusing
    from drivers.line import check_capacity
    from service.cli.sources import line_calibration
    from service.daemon.config_file import example_config, load_config

    if file is None and check:
        raise InputError("--check needs a file")
    if file is None:
        print(example_config(), end="")
    elif check or file.exists():
        from service.inspection.style import Styles
        from service.rolls.rules import load_rules

        settings = load_config(file)
        line, data = settings.line, data or settings.data or DEFAULT_DATA
        assert line is not None
        load_rules(settings.rolls.rules, data)
        if settings.style:
            Styles(data).load(settings.style)
        if line.calibration and not line.recording and not line.calibration.exists():
            check_capacity(line, line.planned())
            print(f"{file}: valid; `weftscan calibrate` has yet to write {line.calibration}")
        else:
            line_calibration(line)
            print(f"{file}: valid")
    else:
        with refusing(file):
            file.write_text(example_config())
        print(f"{file}: written; fill in [line]")


@commands.command()
def status(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """Say what the daemon is doing. Exits with 3 if none is running."""
    from dataclasses import asdict, replace

    from service.cli.status import status_text
    from service.control import KeeperLink, KeeperUnreachable

    try:
        state = KeeperLink.of(data, timeout_s=2.0).live().state
    except KeeperUnreachable as error:
        print(f"weftscan: no daemon answers for {data} ({error})", file=sys.stderr)
        raise typer.Exit(3) from None
    if state.order and state.roll_id:  # the console may have renamed it since it was started
        from service.rolls.store import Store

        with Store(data) as store:
            header = store.header(state.roll_id)
        state = replace(state, order=replace(state.order, number=header.number, lot=header.lot))
    print(json.dumps(asdict(state)) if as_json else status_text(state))


def _speed(text: str) -> float | None:
    if text == "max":
        return None
    with contextlib.suppress(ValueError):
        if 0.01 <= float(text) <= 100_000:
            return float(text)
    raise InputError(f"--speed {text}: expected max, or m/min from 0.01 to 100000")
