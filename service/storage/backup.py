"""A copy of the data folder that can be used as one, with the machine's settings in it."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from weftscan.errors import InputError, refusing
from weftscan.service.storage.database import FILE, connect_as_it_is, copy_database, explain, is_damage

COPIED = (
    *("styles/*/*.npz", "styles/*/*.png", "classifiers/*/*.npz", "rules/*.toml"),
    *("users.json", "opcua.der", "opcua.pem", "calibration*.json", "*.toml"),
)


def back_up(data: Path, target: Path, others: Mapping[Path, Path]) -> None:
    """Copy to a new folder, which appears only when it is whole. The service may go on running.

    `others` are files from outside the data folder, by their place in the copy.
    """
    files = {path.relative_to(data): path for pattern in COPIED for path in data.glob(pattern)} | dict(others)
    if not files and not (data / FILE).exists():
        raise InputError(f"{data}: there is nothing to back up")
    with refusing(target):
        if target.exists() and any(target.iterdir()):
            raise ValueError("the folder is not empty; name a new one")
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
            copy = Path(scratch, "data")
            copy.mkdir(mode=0o700)
            if (data / FILE).exists():
                _copy_sound_database(data, copy / FILE, target)
            for place, path in files.items():
                (copy / place).parent.mkdir(parents=True, exist_ok=True)
                with refusing(f"copying {path} to {target}"):
                    shutil.copy2(path, copy / place)
                with (copy / place).open("rb") as file:
                    os.fsync(file.fileno())
            copy.replace(target)


def _copy_sound_database(data: Path, copy: Path, target: Path) -> None:
    """Pages are copied unread, and a damaged copy must not come to be taken for the newest good backup."""
    try:
        with closing(connect_as_it_is(data)) as db:
            copy_database(db, copy)
        with closing(sqlite3.connect(copy)) as db:
            if db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok":
                raise sqlite3.DatabaseError("database disk image is malformed")
    except sqlite3.Error as error:
        raise InputError(
            explain(error, data) if is_damage(error) else f"{data / FILE}: it could not be copied to {target}: {error}"
        ) from None
