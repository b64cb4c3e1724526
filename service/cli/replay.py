"""One roll through the real processes."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from drivers.checked import refusing
from drivers.errors import InputError
from service.control import LiveState
from service.daemon.config import Settings
from service.daemon.launch import launch
from service.daemon.processes import start_logging


def replay_config(
    data: Path, style: str, played: dict[str, Any], workers: dict[str, Any], port: int | None
) -> Settings:
    with refusing(played["source"]):
        web = {"port": port} if port else {}
        return Settings.model_validate({"data": data, "style": style, "replay": played, "workers": workers, "web": web})


def play(config: Settings, serve: bool) -> dict[str, Any]:
    """The roll as `inspect` prints it, with the run's `stats`."""
    start_logging("keeper")
    roll_id, stats = launch(config, once=True, serve=serve, on_tick=_show_progress if sys.stderr.isatty() else None)
    if sys.stderr.isatty():
        print("\r\033[K", end="", file=sys.stderr)
    assert config.replay is not None
    if roll_id is None:
        raise InputError(f"{config.replay.source}: nothing was stored in {config.data}")

    from service.rolls.classing import classify_roll
    from service.rolls.store import Store
    from service.rolls.summary import roll_json

    with Store(config.data) as store:
        classify_roll(store, roll_id)
        store.regrade(roll_id)
        return {**roll_json(store.roll(roll_id)), "source": config.replay.source, "stats": asdict(stats)}


def _show_progress(state: LiveState, whole_m: float | None) -> None:
    whole = f" of {whole_m:.1f}" if whole_m else ""
    text = (
        f"{state.status}: {state.length_m:.1f}{whole} m at {state.speed_m_per_min:.0f} m/min, defects: {state.defects}"
    )
    print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)
