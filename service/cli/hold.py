"""`weftscan hold`."""

from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Console
lazy from rich.progress import Progress

from weftscan.errors import InputError
from weftscan.service.cli.options import DEFAULT_DATA, Data, RollName
from weftscan.service.storage.store import Store
from weftscan.service.text import printable
lazy from weftscan.drivers.recording import Recording, is_recording, recorded_bytes
lazy from weftscan.service.daemon.config_file import load_config
lazy from weftscan.service.daemon.machine_files import settings_of


def command(
    roll: RollName,
    release: Annotated[bool, typer.Option("--release", help="End the hold.")] = False,
    compress: Annotated[
        bool, typer.Option("--compress", help="Make its recording 5 times smaller. The exact strips are deleted.")
    ] = False,
    recordings: Annotated[Path | None, typer.Option(help="The recording folder. Default: the daemon's.")] = None,
    data: Data = DEFAULT_DATA,
) -> None:

    if compress and release:
        raise InputError("--compress does not go with --release")
    with Store(data) as store:
        header = store.header(store.find(roll))
        store.hold(header.id, not release)
        names = store.recordings(header.cut_from or header.id)
    print(f"Run {header.run} of {printable(header.number)} is {'no longer ' * release}on hold", flush=True)
    if compress:
        if header.state != "ended":
            raise InputError(f"roll {header.number!r} has not ended, so its recording cannot be compressed yet")
        if not names:
            raise InputError(f"roll {header.number!r} has no recording to compress")
        folder = recordings or _recording_folder(data)
        for name in names:
            _compress(folder / Path(name).name)


def _recording_folder(data: Path) -> Path:
    settings = settings_of(data)
    if settings is None or (folder := load_config(settings).recording.folder) is None:
        raise InputError(f"{data}: its daemon names no recording folder; give it with --recordings")
    return folder


def _compress(path: Path) -> None:
    if not is_recording(path):
        raise InputError(f"{path}: no recording is there")
    before, console = recorded_bytes(path), Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("Compressing", total=1)
        Recording.compress(path, lambda share: progress.update(task, completed=share))
    print(printable(f"{path}: {recorded_bytes(path) / 1e6:.0f} MB, from {before / 1e6:.0f} MB"))
