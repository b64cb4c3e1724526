"""`weftscan classes`: train and try the defect classifier."""

import json
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer
lazy from rich.console import Console
lazy from rich.progress import track

from weftscan.errors import InputError
from weftscan.service.classify.names import folded
from weftscan.service.cli.options import DEFAULT_DATA, Data, Json
lazy from weftscan.drivers.images import read_image
lazy from weftscan.errors import refusing
lazy from weftscan.service.classify import training
lazy from weftscan.service.classify.files import Classifiers
lazy from weftscan.service.grading.marks import is_hole
lazy from weftscan.service.grading.rules import METRIC
lazy from weftscan.service.text import printable, table

command = typer.Typer(no_args_is_help=True)

HARMLESS = ("defect-free",)
Name = Annotated[str, typer.Argument(help="The classifier's name.")]


def _harmless_classes(asked: list[str] | None, classes: list[str], skipped: list[str], folder: Path) -> list[str]:
    for kind in filter(None, asked or ()):
        if folded(kind) not in map(folded, classes + skipped):
            raise InputError(f"--harmless {kind}: {folder} has no such class")
        if is_hole(kind, METRIC.holes):
            raise InputError(f"--harmless {kind}: a hole is never harmless")
    return [kind for kind in classes if folded(kind) in map(folded, HARMLESS if asked is None else asked)]


@command.command()
def train(
    name: Name,
    folder: Annotated[Path, typer.Argument(help="Holds one sub-folder of crops a class.")],
    harmless: Annotated[
        list[str] | None,
        typer.Option(help="A class that scores no points; may repeat. Default: defect-free; '' for none."),
    ] = None,
    method: Annotated[
        Literal["kernel", "paper"], typer.Option(help="Which classifier to store: ours, or the published one.")
    ] = "kernel",
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Learn defect classes from crops, and say how well five-fold cross-validation goes."""
    shelf = Classifiers(data)
    shelf.newest(name)  # refuses a bad name before the long work
    files, skipped = training.labelled_files(folder)
    excused = _harmless_classes(harmless, [*files], [*skipped], folder)
    paths = [path for own in files.values() for path in own]
    shown = track(paths, "Reading crops", console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty())
    names = [kind for kind, own in files.items() for _ in own]
    classifier, validation = training.train(map(read_image, shown), names, excused, method=method)
    with refusing(data):
        classifier = shelf.save(name, classifier)
    for kind, why in skipped.items():
        print(printable(f"Skipped the class {kind!r}: {why}."), file=sys.stderr if as_json else sys.stdout)
    confusion = validation.confusion.tolist()
    if as_json:
        shares = {
            key: round(getattr(validation, key), 4)
            for key in ("accuracy", "kernel_accuracy", "paper_accuracy", "unknown", "accuracy_when_sure")
        }
        facts = {"classifier": name, "version": classifier.version, "crops": len(paths), "classes": classifier.classes}
        facts |= {"method": method, "harmless": excused, "skipped": [*skipped]}
        print(json.dumps(facts | shares | {"confusion": confusion}))
        return
    rows = [[kind, *map(str, counts)] for kind, counts in zip(classifier.classes, confusion, strict=True)]
    print(
        f"Classifier {name}, version {classifier.version}: {len(paths)} crops in {len(files)} classes, {method} method",
        f"Five-fold accuracy: {validation.accuracy:.1%}",
        f"The kernel method: {validation.kernel_accuracy:.1%}"
        if method == "paper"
        else f"The published method, unaltered: {validation.paper_accuracy:.1%}",
        f"Answered 'unknown': {validation.unknown:.1%}; right on the rest: {validation.accuracy_when_sure:.1%}",
        f"Harmless classes: {printable(', '.join(excused)) or 'none'}",
        "",
        *table([["true \\ guessed", *classifier.classes], *rows], "<" + ">" * len(files)),
        sep="\n",
    )


@command.command()
def predict(
    name: Name,
    images: Annotated[list[str], typer.Argument(metavar="IMAGE...", help="Crops, each of one defect.")],
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Name the defect in each crop."""
    classifier = Classifiers(data).load(name)
    for image in images:
        guess = classifier.classify(read_image(Path(image)))
        if as_json:
            answer = {"class": guess.name, "confidence": guess.confidence, "answer": guess.answer}
            print(json.dumps({"source": image, **answer, "harmless": guess.harmless}))
        else:
            doubt = "" if guess.answer == guess.name else f", perhaps {guess.name}"
            print(printable(f"{image}: {guess.answer}{doubt} ({guess.confidence:.0%})"))
