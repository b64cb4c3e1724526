"""Certificates: numbered revisions of an ended roll's record, each rendered once and never changed."""

import json
import time
import zlib
from dataclasses import dataclass
from typing import get_args

from drivers.errors import InputError
from service.rolls.classing import classify_roll
from service.rolls.report.record import full_record
from service.rolls.report.render import render
from service.rolls.review import file_name
from service.rolls.roll import LINE
from service.rolls.settings import Format
from service.rolls.store import NotFound, Store
from service.rolls.summary import Json

FORMATS: tuple[Format, ...] = get_args(Format)


@dataclass(frozen=True)
class Revision:
    revision: int
    issued: float
    verdict: str
    points_per_100: float


def revisions(store: Store, roll_id: int) -> list[Revision]:
    store.row(roll_id)
    query = "SELECT revision, issued, verdict, points_per_100 FROM certificates WHERE roll = ? ORDER BY revision"
    return [Revision(*row) for row in store.db.execute(query, (roll_id,))]


def _content(store: Store, roll_id: int, revision: int, kind: Format) -> bytes:
    query = "SELECT content FROM documents WHERE roll = ? AND revision = ? AND format = ?"
    if (row := store.one(query, roll_id, revision, kind)) is None:
        raise NotFound(f"roll {store.header(roll_id).number!r} has no revision {revision}")
    return zlib.decompress(row["content"])


def document_name(number: str, run: int, revision: int, kind: Format) -> str:
    return f"{file_name(number)}_run{run}_{f'rev{revision}' if revision else 'draft'}.{kind}"


def stored_document(store: Store, roll_id: int, revision: int, kind: Format) -> tuple[str, bytes]:
    """A revision's file name and content. The name is of the roll's number at the time."""
    content = _content(store, roll_id, revision, kind)
    query = "SELECT number, run FROM certificates WHERE roll = ? AND revision = ?"
    number, run = store.db.execute(query, (roll_id, revision)).fetchone()
    return document_name(number, run, revision, kind), content


def _says_the_same(record: Json, earlier: Json) -> bool:
    return bool(json.loads(json.dumps(record)) | {"certificate": None} == earlier | {"certificate": None})


def issue(store: Store, roll_id: int) -> int:
    """The revision that tells the roll's record as it stands. A new one is made only if the record has changed."""
    row = store.row(roll_id)
    if row["state"] != "ended":
        raise InputError(f"roll {row['number']!r} has not ended, so it has no certificate yet")
    classify_roll(store, roll_id)
    while True:
        with store.transaction(write=False):
            row = store.row(roll_id)
            if row["certified"] == row["changes"]:
                return int(row["revision"])
            revision, issued = row["revision"] + 1, time.time()
            record = full_record(store, roll_id, revision, issued)
        if row["revision"] and _says_the_same(record, json.loads(_content(store, roll_id, row["revision"], "json"))):
            revision, documents = row["revision"], {}
        else:
            documents = {kind: zlib.compress(content, 3) for kind, content in render(store, record, FORMATS).items()}
        store.regrade(roll_id)
        with store.transaction():
            if store.row(roll_id)["certified"] != row["certified"]:
                continue  # another process issued one meanwhile
            if documents:
                key, grade = (roll_id, revision), record["grade"]
                values = *key, issued, grade["verdict"], grade["points_per_100"], row["number"], row["run"]
                store.db.execute("INSERT INTO certificates VALUES (?, ?, ?, ?, ?, ?, ?)", values)
                store.db.executemany("INSERT INTO documents VALUES (?, ?, ?, ?)", [key + d for d in documents.items()])
                if row["source"] == LINE:
                    store.db.execute("INSERT INTO outbox (roll, revision) VALUES (?, ?)", key)
            query = "UPDATE rolls SET certified = ?, revision = ? WHERE id = ?"
            store.db.execute(query, (row["changes"], revision, roll_id))
            return int(revision)


def document(store: Store, roll_id: int, kind: Format, revision: int | None = None) -> bytes:
    """A given revision, or the current one, or for a roll that has not ended a draft that is not kept."""
    if revision is None and store.row(roll_id)["state"] != "ended":
        return render(store, full_record(store, roll_id, 0, time.time()), (kind,))[kind]
    return _content(store, roll_id, issue(store, roll_id) if revision is None else revision, kind)
