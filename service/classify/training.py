"""Training from one folder of crops a class, and the cross-validation that says how well it went."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.images import image_files
from weftscan.errors import InputError
from weftscan.service.classify import kernel, paper
from weftscan.service.classify.model import UNKNOWN, Classifier, Guess, Labels

LEAST_CROPS = 3  # of each class, so that every fold leaves two to train on
MOST_CROPS = 3000  # the time grows as their cube
MOST_CLASSES = 50


@dataclass(frozen=True, eq=False)
class Validation:
    """Every crop is judged by a classifier whose dictionaries, scaling and settings never saw it.

    The first three figures are those of the method that was asked for.
    """

    confusion: Labels  # rows are true classes, columns the guesses
    unknown: float  # the share that would be answered "unknown"
    accuracy_when_sure: float
    kernel_accuracy: float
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
    crops: Iterable[NDArray[np.uint8]],
    names: Sequence[str],
    harmless: Sequence[str] = (),
    seed: int = 0,
    method: Literal["kernel", "paper"] = "kernel",
) -> tuple[Classifier, Validation]:
    """Train one method on all the crops, whose classes are `names`, and validate both. `seed` deals the folds."""
    classes = sorted(set(names))
    labels = np.array([classes.index(name) for name in names])
    descriptions, responses = [], []
    for crop in crops:
        descriptions.append(kernel.look_at(crop))
        responses.append(paper.strongest_responses(crop))
    guesses: dict[str, list[tuple[str, Guess]]] = {"kernel": [], "paper": []}
    for held in paper.folds(labels, seed):
        kept, tested = np.flatnonzero(~held), np.flatnonzero(held).tolist()
        ours = kernel.fit([descriptions[i] for i in kept], labels[kept], classes)
        guesses["kernel"] += [(names[i], ours.judge(descriptions[i])) for i in tested]
        published = paper.fit([responses[i] for i in kept], labels[kept], classes)
        guesses["paper"] += [(names[i], published.judge(responses[i])) for i in tested]
    confusion = np.zeros((len(classes), len(classes)), np.int64)
    for name, guess in guesses[method]:
        confusion[classes.index(name), classes.index(guess.name)] += 1
    sure = [guess.name == name for name, guess in guesses[method] if guess.answer != UNKNOWN]
    right = {key: sum(guess.name == name for name, guess in own) / len(names) for key, own in guesses.items()}
    validation = Validation(
        confusion, 1 - len(sure) / len(names), sum(sure) / max(len(sure), 1), right["kernel"], right["paper"]
    )
    if method == "paper":
        return paper.fit(responses, labels, classes, harmless), validation
    return kernel.fit(descriptions, labels, classes, harmless), validation
