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
from weftscan.service.classify.model import Classifier, Guess, Labels
from weftscan.service.classify.names import UNKNOWN, class_of, folded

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


def labelled_files(folder: Path) -> tuple[dict[str, list[Path]], dict[str, str]]:
    """The crops of each class that can be trained, and why each other class is skipped."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    spellings: dict[str, str] = {}
    found: dict[str, list[Path]] = {}
    for part in sorted(folder.glob("[!.]*/")):
        if part.name != "__MACOSX" and (files := image_files(part)):
            if part.name.encode(errors="ignore").decode() != part.name:
                raise InputError(f"{part}: the folder's name is not valid UTF-8")
            name = class_of(part.name)
            found.setdefault(spellings.setdefault(folded(name), name), []).extend(files)
    skipped = {name: why for name, files in found.items() if (why := _why_skipped(name, len(files)))}
    found = {name: files for name, files in found.items() if name not in skipped}
    if not 2 <= len(found) <= MOST_CLASSES:
        raise InputError(
            f"{folder}: needs 2 to {MOST_CLASSES} sub-folders, one a class, each of at least {LEAST_CROPS} crops, "
            f"and has {len(found)}" + "".join(f"; {name!r} is skipped, as {why}" for name, why in skipped.items())
        )
    if sum(map(len, found.values())) > MOST_CROPS:
        raise InputError(f"{folder}: more than {MOST_CROPS} crops; keep the most typical")
    return found, skipped


def _why_skipped(name: str, crops: int) -> str:
    if folded(name) == UNKNOWN:
        return "that is the classifier's answer when it is unsure"
    return f"it has {crops} of the {LEAST_CROPS} crops that a class needs" if crops < LEAST_CROPS else ""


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
