"""Opening, migrating and copying the SQLite file."""

import fcntl
import os
import sqlite3
from contextlib import closing
from pathlib import Path

from weftscan.errors import InputError
from weftscan.service.storage.reserve import is_full, make_room_to_start

FILE = "rolls.sqlite"
MIGRATIONS = Path(__file__).with_name("migrations")
LEAST_SQLITE = (3, 35)  # for RETURNING, and upserts that name no key
WAIT_S = 10.0  # for another writer
LOG_BYTES = 32 << 20  # the write-ahead log shrinks back to this


def _code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_out_of_room(error: sqlite3.Error) -> bool:
    """A full disk shows as any of these, according to the file that could not grow."""
    return _code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)


def is_locked(error: sqlite3.Error) -> bool:
    return _code(error) == sqlite3.SQLITE_BUSY


def is_damage(error: BaseException) -> bool:
    """SQLite's reports of a damaged file are the only errors of exactly this class."""
    return type(error) is sqlite3.DatabaseError


def explain(error: sqlite3.Error, data: Path) -> str:
    """One line for the user."""
    if is_damage(error):
        return (
            f"{data / FILE}: {error}. To restore it, stop the service, move {FILE}* aside, "
            f"and copy {FILE} from the newest backup"
        )
    return f"{data / FILE}: {error}"


def copy_database(db: sqlite3.Connection, target: Path) -> None:
    """A consistent copy in one file, taken while others go on writing."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.partial")
    try:
        with closing(sqlite3.connect(partial)) as copy:
            db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection, data: Path) -> None:
    scripts = sorted(MIGRATIONS.glob("*.sql"))
    if _version(db) == len(scripts):
        return
    folder = os.open(data, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # several processes may start at once
        version = _version(db)
        if version > len(scripts):
            raise InputError(f"{data / FILE}: written by a newer weftscan (format {version}, not {len(scripts)})")
        if version == 0:
            db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        elif version < len(scripts):
            copy_database(db, data / "backups" / f"format-{version}-{FILE}")
        db.execute("PRAGMA journal_mode = WAL")
        for number, script in enumerate(scripts[version:], version + 1):
            db.executescript(f"BEGIN IMMEDIATE; {script.read_text('utf-8')}; PRAGMA user_version = {number}; COMMIT")
    finally:
        os.close(folder)


def connect_as_it_is(data: Path) -> sqlite3.Connection:
    """To the database in `data`, of whatever schema. Even reading needs room, so a full disk is given some."""
    db = sqlite3.connect(data / FILE, timeout=WAIT_S, isolation_level=None, check_same_thread=False)
    try:
        _version(db)
    except sqlite3.Error as error:
        db.close()
        if not (is_out_of_room(error) and is_full(data) and make_room_to_start(data)):
            raise
        return connect_as_it_is(data)
    return db


def _open(data: Path) -> sqlite3.Connection:
    db = connect_as_it_is(data)
    try:
        _migrate(db, data)
        db.execute("PRAGMA journal_mode = WAL")  # a restored backup comes without
        db.executescript(
            f"PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL; PRAGMA journal_size_limit = {LOG_BYTES}"
        )
    except BaseException:
        db.close()
        raise
    db.row_factory = sqlite3.Row
    return db


def connect(data: Path) -> sqlite3.Connection:
    """A connection in autocommit mode to the database in `data`, which is made or brought up to date first."""
    if sqlite3.sqlite_version_info < LEAST_SQLITE:
        needed = ".".join(map(str, LEAST_SQLITE))
        raise InputError(f"this Python has SQLite {sqlite3.sqlite_version}, and weftscan needs {needed} or later")
    try:
        data.mkdir(parents=True, exist_ok=True)
        return _open(data)
    except OSError as error:
        raise InputError(f"{data}: {error.strerror}") from None
    except sqlite3.Error as error:
        raise InputError(explain(error, data)) from None
