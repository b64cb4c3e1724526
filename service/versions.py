"""Named things that are saved as numbered versions: `DATA/KINDs/NAME/VERSION.npz`. A saved version never changes."""

import io
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, unquote

import numpy as np

from weftscan.errors import InputError, refusing
from weftscan.files import locked, write_atomically

LONGEST_NAME_BYTES = 80

Saved = TypeVar("Saved")


def check_name(name: str, kind: str = "style") -> None:
    if not name.strip() or not name.isprintable() or len(name.encode()) > LONGEST_NAME_BYTES:
        raise InputError(f"{kind} {name[:100]!r}: a name is printable text of 1 to {LONGEST_NAME_BYTES} bytes")


def pack(facts: Mapping[str, Any], arrays: Mapping[str, Any]) -> bytes:
    """JSON and plain arrays in one file, which is never a pickle."""
    file = io.BytesIO()
    np.savez(file, facts=np.frombuffer(json.dumps(facts).encode(), np.uint8), **arrays)
    return file.getvalue()


@contextmanager
def unpacking(content: bytes | Path, origin: object, kind: str) -> Iterator[tuple[dict[str, Any], Mapping[str, Any]]]:
    """The reverse of `pack`, with lists as tuples. Whatever is missing or wrong in them is an InputError.

    Of a file, only the arrays that are asked for are read.
    """
    try:
        with np.load(content if isinstance(content, Path) else io.BytesIO(content), allow_pickle=False) as arrays:
            yield json.loads(arrays["facts"].tobytes(), object_hook=_with_tuples), arrays
    except InputError:
        raise
    except Exception as error:  # zipfile and NumPy raise a dozen kinds, according to the byte that is wrong
        raise InputError(f"{origin}: the file is damaged or is no {kind}") from error


def _with_tuples(fields: dict[str, object]) -> dict[str, object]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}


class VersionedFolder[Saved](ABC):
    kind: str
    command: str  # that makes one

    def __init__(self, data: Path) -> None:
        self._root = data / f"{self.kind}s"

    @abstractmethod
    def _read(self, content: bytes, path: Path) -> Saved: ...

    def names(self) -> list[str]:
        return sorted({unquote(path.parent.name) for path in self._root.glob("*/[0-9]*.npz")})

    def versions(self, name: str) -> list[int]:
        return sorted(int(path.stem) for path in self._folder(name).glob("*.npz") if path.stem.isdecimal())

    def newest(self, name: str) -> int:
        """The latest version, or 0."""
        return max(self.versions(name), default=0)

    def path(self, name: str, version: int) -> Path:
        return self._folder(name) / f"{version}.npz"

    def load(self, name: str, version: int | None = None) -> Saved:
        if not (versions := self.versions(name)):
            known = ", ".join(self.names()[:10]) or "none"
            raise InputError(
                f"unknown {self.kind} {name!r} in {self._root} (it has: {known}); `weftscan {self.command}` makes one"
            )
        if version is not None and version not in versions:
            raise InputError(f"{self.kind} {name!r} has no version {version}; its newest is {versions[-1]}")
        path = self.path(name, version or versions[-1])
        try:
            with refusing(path):
                return self._read(path.read_bytes(), path)
        except InputError as error:
            raise InputError(f"{error}; `weftscan {self.command}` makes a new version") from error

    def newest_sound(self, name: str, before: int | None = None) -> Saved | None:
        """The latest version that can be read, to build on. Nothing inspects with it in place of a damaged one."""
        for version in reversed(self.versions(name)):
            with suppress(InputError):
                if before is None or version < before:
                    return self.load(name, version)
        return None

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Held from choosing a version's number to writing it, so that no two get the same."""
        with refusing(self._root.parent), locked(self._root):
            yield

    def _write(self, name: str, version: int, content: bytes) -> None:
        with refusing(self._root.parent):
            write_atomically(self.path(name, version), content)

    def _folder(self, name: str) -> Path:
        check_name(name, self.kind)
        return self._root / quote(name, safe="").replace(".", "%2E")
