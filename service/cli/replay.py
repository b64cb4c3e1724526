"""`weftscan replay`."""

import contextlib
from pathlib import Path
from typing import Annotated, Any

import typer

from weftscan.errors import InputError, refusing
from weftscan.service.cli.options import (
    DEFAULT_DATA,
    Data,
    Json,
    Port,
    Serve,
)
from weftscan.service.daemon.config import Settings
from weftscan.service.daemon.launch import launch
from weftscan.service.daemon.processes import start_logging
from weftscan.service.ipc.control import LiveState
from weftscan.service.progress import show
from weftscan.service.reports.build import report_roll
from weftscan.service.reports.schema import RollReport
from weftscan.service.reports.terminal import roll_text
from weftscan.service.storage.defect_jobs import classify_roll
from weftscan.service.storage.store import Store


def command(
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

    played = {
        "source": recording,
        "speed_m_per_min": _speed(speed),
        "loops": loop,
        "through": through,
        "faults": faults,
    }
    record = play(replay_config(data, style, played, {"count": workers, "listen": listen}, port), serve or bool(port))
    print(record.to_json() if as_json else roll_text(record))


def _speed(text: str) -> float | None:
    if text == "max":
        return None
    with contextlib.suppress(ValueError):
        if 0.01 <= float(text) <= 100_000:
            return float(text)
    raise InputError(f"--speed {text}: expected max, or m/min from 0.01 to 100000")


def replay_config(
    data: Path, style: str, played: dict[str, Any], workers: dict[str, Any], port: int | None
) -> Settings:
    with refusing(played["source"]):
        web = {"port": port} if port else {}
        return Settings.model_validate({"data": data, "style": style, "replay": played, "workers": workers, "web": web})


def play(config: Settings, serve: bool) -> RollReport:
    """The roll as `inspect` prints it, with the run's `stats`."""
    start_logging("keeper")
    roll_id, stats = launch(config, once=True, serve=serve, on_tick=_show_progress)
    show("")
    assert config.replay is not None
    if roll_id is None:
        raise InputError(f"{config.replay.source}: nothing was stored in {config.data}")

    with Store(config.data) as store:
        classify_roll(store, roll_id)
        store.regrade(roll_id)
        return report_roll(store.roll(roll_id)).model_copy(update={"source": config.replay.source, "stats": stats})


def _show_progress(state: LiveState, whole_m: float | None) -> None:
    whole = f" of {whole_m:.1f}" if whole_m else ""
    text = (
        f"{state.status}: {state.length_m:.1f}{whole} m at {state.speed_m_per_min:.0f} m/min, defects: {state.defects}"
    )
    show(text)
