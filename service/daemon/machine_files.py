"""The files outside the data folder that a new computer needs: the settings, and all that they name."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from weftscan.service.daemon.config_file import load_config
from weftscan.service.storage.reserve import write_despite_full_disk

NOTE_FILE = "settings-path"  # in the data folder
INSTALLED_DATA, INSTALLED_SETTINGS = Path("/var/lib/weftscan"), Path("/etc/weftscan/weftscan.toml")
SYSTEMD, SYSTEMD_FILES = Path("/etc/systemd"), ("system/weftscan*.service.d/*", "network/*weftscan*")


def note_settings(data: Path, settings: Path) -> None:
    """Let a backup find the file with which the daemon runs. That this fails is no reason not to inspect."""
    with contextlib.suppress(OSError):
        if settings_of(data) != settings.absolute():
            write_despite_full_disk(data / NOTE_FILE, os.fsencode(settings.absolute()))


def settings_of(data: Path) -> Path | None:
    """The settings with which the daemon last ran on this folder, or else those that were installed with it."""
    try:
        return Path(os.fsdecode((data / NOTE_FILE).read_bytes()))
    except FileNotFoundError:
        return INSTALLED_SETTINGS if data.resolve() == INSTALLED_DATA else None


def machine_files(settings: Path) -> dict[Path, Path]:
    """By their place in a backup: `settings/` for those in the settings' folder, and `elsewhere/` for the others."""
    settings, config = settings.absolute(), load_config(settings)
    written = config.data, config.recording.folder, config.export.folder
    named = [settings, *(path for path in _paths_in(config) if path not in written)]
    if settings.parent == INSTALLED_SETTINGS.parent:
        named += [settings.parent, *(path for pattern in SYSTEMD_FILES for path in SYSTEMD.glob(pattern))]
    found = (file for path in named for file in (path, *path.rglob("*")) if file.is_file())
    return {_place(file, settings.parent): file for file in found}


def _paths_in(value: object) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, BaseModel | list | tuple):  # a model is iterated as pairs of name and value
        for item in value:
            yield from _paths_in(item)


def _place(file: Path, folder: Path) -> Path:
    file, folder = (Path(os.path.normpath(path)) for path in (file, folder))
    return Path("settings", file.relative_to(folder)) if folder in file.parents else Path("elsewhere", *file.parts[1:])
