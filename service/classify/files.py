"""The classifiers in a data folder."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from weftscan.errors import InputError
from weftscan.service.versions import VersionedFolder, pack, unpacking

if TYPE_CHECKING:
    from weftscan.service.classify.model import Classifier

FORMAT = 1  # raise it when a change to the features makes trained numbers wrong
ARRAYS = ("atoms", "centre", "gain", "points", "weights")


class Classifiers(VersionedFolder["Classifier"]):
    kind, command = "classifier", "classes train"

    def save(self, name: str, classifier: "Classifier") -> "Classifier":
        """Store it as the next version, and return it with that name and number."""
        saved = replace(classifier, name=name, version=self.newest(name) + 1)
        facts: dict[str, Any] = asdict(saved) | {"format": FORMAT}
        arrays = {key: facts.pop(key) for key in ARRAYS}
        self._write(name, saved.version, pack(facts, arrays))
        return saved

    def _read(self, content: bytes, path: Path) -> "Classifier":
        from weftscan.service.classify.model import Classifier

        with unpacking(content, path, self.kind) as (facts, arrays):
            if facts.pop("format") != FORMAT:
                raise InputError(f"{path}: it was saved by a newer weftscan")
            return Classifier(**facts | {key: arrays[key] for key in ARRAYS})
