"""Puts a certificate's files into a folder that others may write to as well."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from weftscan.files import write_new
from weftscan.service.reports.certificates import stored_document
from weftscan.service.reports.file_names import file_name
from weftscan.service.storage.roll_row import default_machine
from weftscan.service.storage.settings import Format
from weftscan.service.storage.store import Store


def export(store: Store, roll_id: int, revision: int, kinds: Sequence[Format], folder: Path) -> list[Path]:
    """Write the forms under one name, and return their paths. No file that says something else is replaced.

    Doing it again writes only what is missing. Raises OSError, also if there is no such folder.
    """
    documents = dict(stored_document(store, roll_id, revision, kind) for kind in kinds)
    endings = _endings(store.row(roll_id)["machine"] or default_machine(store))
    while True:
        ending = next(endings)
        files = {folder / f"{Path(name).stem}{ending}{Path(name).suffix}": own for name, own in documents.items()}
        if not any(path.exists() and _differs(path, own) for path, own in files.items()) and all(
            _place(path, own) for path, own in files.items()
        ):
            return list(files)


def _endings(machine: str) -> Iterator[str]:
    ending = f"_{file_name(machine)[-40:]}"
    return itertools.chain(("", ending), (f"{ending}_{count}" for count in itertools.count(2)))


def _differs(path: Path, content: bytes) -> bool:
    return not path.is_file() or path.stat().st_size != len(content) or path.read_bytes() != content


def _place(path: Path, content: bytes) -> bool:
    """False if another machine has taken the name meanwhile."""
    try:
        write_new(path, content)
    except FileExistsError:
        return not _differs(path, content)
    return True
