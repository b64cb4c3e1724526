"""The commands by which the keeper starts its children. They are not for users."""

import os
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from service.daemon.acquisition import Feed
    from service.daemon.config import Config

LOW_PRIORITY = 15

commands = typer.Typer()


@commands.command(hidden=True)
def acquire(folder: str) -> None:
    from service.daemon.processes import settle_in

    settle_in("acquisition")
    from service.daemon import acquisition
    from service.daemon.launch import inherited

    config, _, endpoints = inherited(folder)
    acquisition.acquire(config, endpoints, lambda: _open_feed(config))


@commands.command(hidden=True)
def office(folder: str) -> None:
    os.nice(LOW_PRIORITY)
    from service.daemon.processes import settle_in

    settle_in("office")
    from service.control import KeeperLink
    from service.daemon.launch import inherited
    from service.daemon.office import start_chores
    from service.web.server import serve

    config, data, endpoints = inherited(folder)
    keeper = KeeperLink(endpoints.control)
    start_chores(data, config.housekeeping, keeper)
    serve(config.web, data, keeper)


@commands.command(hidden=True)
def lesson(folder: str, style: str, length_m: float) -> None:
    os.nice(LOW_PRIORITY)
    from service.daemon.processes import settle_in

    settle_in("teacher")
    from service.daemon.launch import inherited
    from service.daemon.lesson import learn

    _, data, endpoints = inherited(folder)
    learn(endpoints, data, style, length_m)


def _open_feed(config: "Config") -> "Feed":
    from service.cli.sources import open_replay
    from service.daemon.acquisition import Feed

    replay = config.replay
    assert replay is not None
    speed = None if replay.speed_m_per_min == "max" else replay.speed_m_per_min
    source = open_replay(replay.source, speed, replay.loops or None, replay.through, replay.faults)
    return Feed(source, patient=speed is None)
