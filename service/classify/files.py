"""The classifiers in a data folder."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from weftscan.errors import InputError
from weftscan.service.versions import VersionedFolder, pack, unpacking
lazy from weftscan.service.classify.kernel import KernelClassifier
lazy from weftscan.service.classify.model import Classifier
lazy from weftscan.service.classify.paper import PaperClassifier

# By method. Raise one when a change to its features makes trained numbers wrong. Format 1 names no method, so
# releases that know only that one still open what they can run, and refuse the rest.
FORMATS = {"kernel": 1, "paper": 2}


class Classifiers(VersionedFolder["Classifier"]):
    kind, command = "classifier", "classes train"

    def save(self, name: str, classifier: Classifier) -> Classifier:
        """Store it as the next version, and return it with that name and number."""
        with self._locked():
            saved = replace(classifier, name=name, version=self.newest(name) + 1)
            facts: dict[str, Any] = asdict(saved) | {"format": FORMATS[saved.method]}
            arrays = {key: facts.pop(key) for key, value in list(facts.items()) if isinstance(value, np.ndarray)}
            self._write(name, saved.version, pack(facts, arrays))
        return saved

    def _read(self, content: bytes, path: Path) -> Classifier:
        kinds: dict[int, type[Classifier]] = {
            FORMATS[kind.method]: kind for kind in (KernelClassifier, PaperClassifier)
        }
        with unpacking(content, path, self.kind) as (facts, arrays):
            if (kind := kinds.get(facts.pop("format"))) is None:
                raise InputError(f"{path}: it was saved by a newer weftscan")
            return kind(**facts | {key: arrays[key] for key in arrays if key != "facts"})
