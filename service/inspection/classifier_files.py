"""The classifiers in a data folder: `classifiers/NAME/VERSION.npz`. A saved version never changes."""

import io
import json
import zipfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import numpy as np

from drivers.errors import InputError
from drivers.files import write_atomically
from service.inspection.style import check_name

if TYPE_CHECKING:
    from service.inspection.classifier import Classifier

FORMAT = 1  # raise it when a change to the features makes trained numbers wrong
ARRAYS = ("atoms", "centre", "gain", "points", "weights")


class Classifiers:
    def __init__(self, data: Path) -> None:
        self._root = data / "classifiers"

    def names(self) -> list[str]:
        return sorted({unquote(path.parent.name) for path in self._root.glob("*/[0-9]*.npz")})

    def newest(self, name: str) -> int:
        """The latest version, or 0."""
        return max((int(path.stem) for path in self._folder(name).glob("*.npz") if path.stem.isdecimal()), default=0)

    def load(self, name: str) -> "Classifier":
        if not (version := self.newest(name)):
            known = ", ".join(self.names()[:10]) or "none"
            raise InputError(
                f"unknown classifier {name!r} in {self._root} (it has: {known}); `weftscan classes train` makes one"
            )
        from service.inspection.classifier import Classifier

        path = self._folder(name) / f"{version}.npz"
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                facts = json.loads(arrays["facts"].tobytes())
                if facts.pop("format") != FORMAT:
                    raise InputError(f"{path}: it was saved by another version of weftscan; train it again")
                names = {key: tuple(facts[key]) for key in ("classes", "harmless")}
                return Classifier(**facts | names | {key: arrays[key] for key in ARRAYS})
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path}: the file is unreadable, damaged or no classifier") from error

    def save(self, name: str, classifier: "Classifier") -> "Classifier":
        """Store it as the next version, and return it with that name and number."""
        saved = replace(classifier, name=name, version=self.newest(name) + 1)
        facts: dict[str, Any] = asdict(saved) | {"format": FORMAT}
        arrays = {key: facts.pop(key) for key in ARRAYS}
        file = io.BytesIO()
        np.savez(file, facts=np.frombuffer(json.dumps(facts).encode(), np.uint8), **arrays)
        write_atomically(self._folder(name) / f"{saved.version}.npz", file.getvalue())
        return saved

    def _folder(self, name: str) -> Path:
        try:
            check_name(name)
        except InputError as error:
            raise InputError(str(error).replace("style", "classifier", 1)) from None
        return self._root / quote(name, safe="").replace(".", "%2E")
