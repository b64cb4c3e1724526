"""Files that a command is asked to write, in the format that their name gives."""

from collections.abc import Sequence
from pathlib import Path

from weftscan.errors import InputError, refusing
from weftscan.files import write_atomically


def file_format[Format: str](path: Path | None, formats: Sequence[Format], what: str) -> Format | None:
    """None if no file is asked for."""
    form = next((each for each in formats if path and path.suffix.lower() == f".{each}"), None)
    if path and not form:
        raise InputError(f"{path}: {what} is {' or '.join(f'.{each}' for each in formats)}")
    return form


def write_file(path: Path, content: bytes) -> None:
    with refusing(path):
        write_atomically(path, content)
