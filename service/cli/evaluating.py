"""`weftscan evaluate`."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from drivers.errors import InputError
from service.cli.watching import show
from service.daemon.processes import keep_freed_memory
from service.inspection.evaluate import Judged, judge, marked_images, summarise
from service.inspection.pipeline import CORES
from service.inspection.style import Style
from service.rolls.printing import printable, table


def run_evaluate(folder: Path, masks: Path | None, style: Style, only: str | None, papers: bool, as_json: bool) -> None:
    keep_freed_memory()
    images = folder / "test" if (folder / "test").is_dir() else folder
    masks = masks or next((path for path in (folder / "masks", folder.parent / "masks") if path.is_dir()), None)
    if masks is None:
        raise InputError(f"{folder}: no masks/ folder in it or beside it; name one with --masks")
    pairs = marked_images(images, masks)
    judged: list[Judged] = []
    with ThreadPoolExecutor(CORES) as pool:
        for result in pool.map(lambda pair: judge(pair[0], pair[1], style, only, papers), pairs):
            judged.append(result)
            show(f"evaluating: {len(judged)} of {len(pairs)} images")
    show("")
    summary = summarise(judged, style)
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
