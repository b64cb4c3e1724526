"""The commands by which the keeper starts its children. They are not for users."""

import os
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from drivers.camera import Source
    from service.daemon.config import Settings

LOW_PRIORITY = 15

commands = typer.Typer()


@commands.command(hidden=True)
def acquire(folder: str) -> None:
    from service.daemon.processes import settle_in

    settle_in("acquisition")
    from service.daemon import acquisition
    from service.daemon.launch import inherited

    config, endpoints = inherited(folder)
    acquisition.acquire(config, endpoints, lambda: _open_source(config))


@commands.command(hidden=True)
def office(folder: str) -> None:
    os.nice(LOW_PRIORITY)
    from service.daemon.processes import settle_in

    settle_in("office")
    from service.control import KeeperLink
    from service.daemon.launch import inherited
    from service.daemon.office import start_chores
    from service.web.server import serve

    config, endpoints = inherited(folder)
    keeper = KeeperLink(endpoints.control)
    start_chores(config, keeper)
    serve(config.web, config.data, keeper)


@commands.command(hidden=True)
def lesson(folder: str, style: str, length_m: float) -> None:
    os.nice(LOW_PRIORITY)
    from service.daemon.processes import settle_in

    settle_in("teacher")
    from service.daemon.launch import inherited
    from service.daemon.lesson import learn

    config, endpoints = inherited(folder)
    learn(endpoints, config.data, style, length_m)


def _open_source(config: "Settings") -> "Source":
    from service.cli.sources import open_cameras, open_replay

    if replay := config.replay:
        return open_replay(replay.source, replay.speed_m_per_min, replay.loops, replay.through, replay.faults)
    assert config.line is not None
    return open_cameras(config.line)
