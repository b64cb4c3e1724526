"""Training from one folder of crops a class, and the cross-validation that says how well it went."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.images import image_files
from weftscan.errors import InputError
from weftscan.service.classify.model import UNKNOWN, Classifier, fit, look_at
from weftscan.service.classify.paper import Labels, classify_as_published, folds, strongest_responses

LEAST_CROPS = 3  # of each class, so that every fold leaves two to train on
MOST_CROPS = 3000  # the time grows as their cube
MOST_CLASSES = 50


@dataclass(frozen=True, eq=False)
class Validation:
    """Every crop is judged by a classifier whose dictionaries, scaling and settings never saw it."""

    confusion: Labels  # rows are true classes, columns the guesses
    unknown: float  # the share that would be answered "unknown"
    accuracy_when_sure: float
    paper_accuracy: float

    @property
    def accuracy(self) -> float:
        return float(np.trace(self.confusion) / self.confusion.sum())


def labelled_files(folder: Path) -> dict[str, list[Path]]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    found = {part.name: image_files(part) for part in sorted(folder.glob("[!.]*/")) if part.name != "__MACOSX"}
    found = {name: files for name, files in found.items() if files}
    if not 2 <= len(found) <= MOST_CLASSES:
        raise InputError(f"{folder}: needs 2 to {MOST_CLASSES} sub-folders of crops, one a class, and has {len(found)}")
    for name, files in found.items():
        if len(files) < LEAST_CROPS:
            raise InputError(f"{folder / name}: a class needs at least {LEAST_CROPS} crops, and has {len(files)}")
        if name.encode(errors="ignore").decode() != name:
            raise InputError(f"{folder / name}: the folder's name is not valid UTF-8")
    if sum(map(len, found.values())) > MOST_CROPS:
        raise InputError(f"{folder}: more than {MOST_CROPS} crops; keep the most typical")
    return found


def train(
    crops: Iterable[NDArray[np.uint8]], names: Sequence[str], harmless: Sequence[str] = (), seed: int = 0
) -> tuple[Classifier, Validation]:
    """Train on all the crops, whose classes are `names`. `seed` deals the folds."""
    classes = sorted(set(names))
    labels = np.array([classes.index(name) for name in names])
    descriptions, responses = [], []
    for crop in crops:
        descriptions.append(look_at(crop))
        responses.append(strongest_responses(crop))
    confusion = np.zeros((len(classes), len(classes)), np.int64)
    sure, paper_right = [], 0
    for held in folds(labels, seed):
        kept, tested = np.flatnonzero(~held), np.flatnonzero(held)
        classifier = fit([descriptions[i] for i in kept], labels[kept], classes)
        for index in tested.tolist():
            guess = classifier.judge(descriptions[index])
            confusion[labels[index], classes.index(guess.name)] += 1
            if guess.answer != UNKNOWN:
                sure.append(guess.name == names[index])
        answers = classify_as_published([responses[i] for i in kept], labels[kept], [responses[i] for i in tested])
        paper_right += int((answers == labels[held]).sum())
    validation = Validation(
        confusion, 1 - len(sure) / len(names), sum(sure) / max(len(sure), 1), paper_right / len(names)
    )
    return fit(descriptions, labels, classes, harmless), validation
