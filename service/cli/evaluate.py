"""`weftscan evaluate`."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, Any

import typer

from weftscan.errors import InputError
from weftscan.service.cli.options import DEFAULT_DATA, Data, Json, OneDetector, Threshold
from weftscan.service.environment import CORES
from weftscan.service.evaluation.evaluate import Judged, judge, marked_images, summarise
from weftscan.service.progress import show
from weftscan.service.styles.files import Styles
from weftscan.service.text import printable, table


def command(
    folder: Annotated[
        Path, typer.Argument(metavar="IMAGES", help="A folder of images, or one that holds test/ and masks/.")
    ],
    style: Annotated[str, typer.Option(help="The style to score.")],
    masks: Annotated[Path | None, typer.Option(help="Defects in white on black, named as their images.")] = None,
    threshold: Threshold = None,
    only: OneDetector = None,
    papers: Annotated[bool, typer.Option(help="Also run the two papers' methods, which is slow.")] = True,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:

    taught = Styles(data).load(style).at_threshold(threshold)
    images = folder / "test" if (folder / "test").is_dir() else folder
    masks = masks or next((path for path in (folder / "masks", folder.parent / "masks") if path.is_dir()), None)
    if masks is None:
        raise InputError(f"{folder}: no masks/ folder in it or beside it; name one with --masks")
    pairs = marked_images(images, masks)
    judged: list[Judged] = []
    with ThreadPoolExecutor(CORES) as pool:
        for result in pool.map(lambda pair: judge(pair[0], pair[1], taught, only, papers), pairs):
            judged.append(result)
            show(f"evaluating: {len(judged)} of {len(pairs)} images")
    show("")
    summary = summarise(judged, taught)
    print(json.dumps(summary) if as_json else _text(summary))


def _text(summary: dict[str, Any]) -> str:
    lines = [
        "{images} images: found {found} of {defects} marked defects; false entries: {false_entries}".format(**summary)
    ]
    for key, title in (("missed_in", "Missed in"), ("false_in", "False in"), ("unseen_in", "Not wholly inspected")):
        if summary[key]:
            lines.append(printable(f"{title}: " + ", ".join(Path(path).name for path in summary[key])))
    rows = [[f"On {summary['units']} units", "success", "recall", "false alarms", ""]]
    for name, rates in summary["methods"].items():
        shares = ("" if rates[key] is None else f"{rates[key]:.2%}" for key in ("success", "recall", "false"))
        rows.append([name, *shares, "window {window}, C {c:g}".format(**rates) if "window" in rates else ""])
    return "\n".join([*lines, "", *table(rows, "<>>><")])
