"""A copy of the data folder that can be used as one."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from weftscan.errors import InputError, refusing
from weftscan.service.storage.database import FILE, WAIT_S, copy_database

COPIED = ("styles/*/*.npz", "classifiers/*/*.npz", "rules/*.toml", "users.json", "calibration*.json", "*.toml")


def back_up(data: Path, target: Path) -> None:
    """Copy to a new folder, which appears only when it is whole. The service may go on running."""
    files = [path for pattern in COPIED for path in data.glob(pattern)]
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
                try:
                    with closing(sqlite3.connect(data / FILE, timeout=WAIT_S)) as db:
                        copy_database(db, copy / FILE)
                except sqlite3.Error as error:
                    raise InputError(f"{data / FILE}: it could not be copied to {target}: {error}") from None
            for path in files:
                place = copy / path.relative_to(data)
                place.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(path, place)
            copy.replace(target)
