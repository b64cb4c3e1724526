"""Certificates as they were issued, and the outbox of those that the export folder has yet to get."""

import sqlite3
import zlib
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from pathlib import Path

from weftscan.service.grading.roll import LINE
from weftscan.service.storage.roll_row import DEMO_MACHINE
from weftscan.service.storage.settings import Format
from weftscan.service.storage.store import NotFound, Store, storable


@dataclass(frozen=True)
class Revision:
    revision: int
    issued: float
    verdict: str
    points_per_100: float


@dataclass(frozen=True)
class ListedRevision(Revision):
    current: bool  # False once the record has changed, even while the next revision is yet to be issued


def revisions(store: Store, roll_id: int) -> list[ListedRevision]:
    with store.transaction(write=False):
        roll = store.row(roll_id)
        current = roll["revision"] if roll["certified"] == roll["changes"] else None
        query = "SELECT revision, issued, verdict, points_per_100 FROM certificates WHERE roll = ? ORDER BY revision"
        rows = store.db.execute(query, (roll_id,))
        return [ListedRevision(**dict(row), current=row["revision"] == current) for row in rows]


def content(store: Store, roll_id: int, revision: int, kind: Format) -> bytes:
    query = "SELECT content FROM documents WHERE roll = ? AND revision = ? AND format = ?"
    if (row := store.one(query, roll_id, revision, kind)) is None:
        raise NotFound(f"roll {store.header(roll_id).number!r} has no revision {revision}")
    try:
        return zlib.decompress(row["content"])
    except zlib.error:
        raise sqlite3.DatabaseError("a stored certificate is damaged") from None


def number_and_run(store: Store, roll_id: int, revision: int) -> tuple[str, int]:
    """As they were when it was issued."""
    query = "SELECT number, run FROM certificates WHERE roll = ? AND revision = ?"
    number, run = store.db.execute(query, (roll_id, revision)).fetchone()
    return number, run


def to_certify(store: Store) -> list[tuple[int, int, int]]:
    """The id, last edit and last revision of each ended roll whose certificate is behind, newest first."""
    query = "SELECT id, changes, revision FROM rolls WHERE certified < changes AND state = 'ended' ORDER BY id DESC"
    return [tuple(row) for row in store.db.execute(query)]


def certify(store: Store, roll: sqlite3.Row, new: Revision | None, documents: Mapping[Format, bytes]) -> bool:
    """Note that the roll, as it was in this row, is certified: by a new revision, or still by the last one.

    False if another process has done so meanwhile.
    """
    packed = {kind: zlib.compress(document, 3) for kind, document in documents.items()}
    roll_id, revision = key = roll["id"], new.revision if new else roll["revision"]
    with store.transaction():
        if store.row(roll_id)["certified"] != roll["certified"]:
            return False
        if new:
            values = roll_id, *astuple(new), roll["number"], roll["run"]
            store.db.execute("INSERT INTO certificates VALUES (?, ?, ?, ?, ?, ?, ?)", values)
            store.db.executemany("INSERT INTO documents VALUES (?, ?, ?, ?)", [key + item for item in packed.items()])
            if _inspected_on(store, roll) == LINE and roll["machine"] != DEMO_MACHINE:
                store.db.execute("INSERT INTO outbox (roll, revision) VALUES (?, ?)", key)
        query = "UPDATE rolls SET certified = ?, revision = ? WHERE id = ?"
        store.db.execute(query, (roll["changes"], revision, roll_id))
    return True


def _inspected_on(store: Store, roll: sqlite3.Row) -> str:
    """The source of the roll, or of the one that it was cut from."""
    whole = store.header(roll["id"]).cut_from
    return str((roll if whole is None else store.row(whole))["source"])


def next_export(store: Store) -> tuple[int, int] | None:
    """The roll and revision of the waiting certificate that has failed least."""
    row = store.one("SELECT roll, revision FROM outbox ORDER BY tries, roll, revision")
    return (row["roll"], row["revision"]) if row else None


def note_export(store: Store, roll_id: int, revision: int, error: str = "") -> None:
    if error:
        query = "UPDATE outbox SET tries = tries + 1, error = ? WHERE roll = ? AND revision = ?"
        store.db.execute(query, (error, roll_id, revision))
    else:
        store.db.execute("DELETE FROM outbox WHERE roll = ? AND revision = ?", (roll_id, revision))


def export_mount(store: Store, folder: Path) -> Path | None:
    """The mount point under which an export folder was last seen."""
    row = store.one("SELECT mount_point FROM export_mounts WHERE folder = ?", storable(str(folder)))
    return Path(row["mount_point"]) if row else None


def note_export_mount(store: Store, folder: Path, mount_point: Path) -> None:
    values = storable(str(folder)), storable(str(mount_point))
    store.db.execute("INSERT OR REPLACE INTO export_mounts VALUES (?, ?)", values)
