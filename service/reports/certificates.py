"""Certificates: numbered revisions of an ended roll's record, each rendered once and never changed."""

import json
import time
from typing import get_args

from weftscan.errors import InputError
from weftscan.service.reports.certificate_data import Certificate, full_record
from weftscan.service.reports.file_names import file_name
from weftscan.service.reports.render import render
from weftscan.service.storage import documents
from weftscan.service.storage.defect_jobs import classify_roll
from weftscan.service.storage.settings import Format
from weftscan.service.storage.store import Store

FORMATS: tuple[Format, ...] = get_args(Format)


def document_name(number: str, run: int, revision: int, kind: Format) -> str:
    return f"{file_name(number)}_run{run}_{f'rev{revision}' if revision else 'draft'}.{kind}"


def stored_document(store: Store, roll_id: int, revision: int, kind: Format) -> tuple[str, bytes]:
    """A revision's file name and content. The name is of the roll's number at the time."""
    content = documents.content(store, roll_id, revision, kind)
    return document_name(*documents.number_and_run(store, roll_id, revision), revision, kind), content


def _says_the_same(record: Certificate, earlier: bytes) -> bool:
    before = json.loads(earlier) | {"certificate": None}
    return bool(record.model_dump(mode="json") | {"certificate": None} == before)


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
        same = row["revision"] and _says_the_same(record, documents.content(store, roll_id, row["revision"], "json"))
        new = None if same else documents.Revision(revision, issued, record.grade.verdict, record.grade.points_per_100)
        rendered = render(store, record, FORMATS) if new else {}
        store.regrade(roll_id)
        if documents.certify(store, row, new, rendered):
            return int(revision if new else row["revision"])


def document(store: Store, roll_id: int, kind: Format, revision: int | None = None) -> bytes:
    """A given revision, or the current one, or for a roll that has not ended a draft that is not kept."""
    if revision is None and store.row(roll_id)["state"] != "ended":
        return render(store, full_record(store, roll_id, 0, time.time()), (kind,))[kind]
    return documents.content(store, roll_id, issue(store, roll_id) if revision is None else revision, kind)
