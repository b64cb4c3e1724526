"""`weftscan evaluate`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from weftscan.errors import InputError
from weftscan.service import api
from weftscan.service.cli.options import DEFAULT_DATA, Data, Json, MmPerPx, OneDetector, Threshold
from weftscan.service.evaluation.evaluate import Judged, Options, judge_fabric
from weftscan.service.evaluation.marked import fabric_folders, open_fabric
from weftscan.service.evaluation.summary import summarise
from weftscan.service.progress import show
from weftscan.service.text import printable, table

COLUMNS = {
    "Images": "{images}",
    "Defects": "{defects}",
    "Found": "{found}",
    "Ranked": "{ranked}",
    "Whole": "{whole} of {long}",
    "Images with a false entry": "{false_images}",
    "False on clean images": "{false_on_clean} on {clean}",
    "Unseen": "{unseen}",
}
SETTING_TEXTS = {"window": "window {window}, C {c:g}, {contrast} by {binarised}", "rule": "{threshold:g} {rule}"}

Summary = dict[str, Any]


def command(
    folder: Annotated[
        Path,
        typer.Argument(
            metavar="IMAGES", help="A folder of images, one with teach/, test/ and masks/, or a folder of those."
        ),
    ],
    style: Annotated[
        str | None, typer.Option(help="The style to score. Without one, teach/ teaches it, or each image its own.")
    ] = None,
    masks: Annotated[Path | None, typer.Option(help="Defects in white on black, named as their images.")] = None,
    threshold: Threshold = None,
    only: OneDetector = None,
    papers: Annotated[bool, typer.Option(help="Also run the two papers' methods, which is slow.")] = True,
    edges: Annotated[
        bool | None, typer.Option(help="Whether the images show the cloth's edge.  [default: as when it was taught]")
    ] = None,
    mm_per_px: MmPerPx = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:

    stored = None if style is None else api.load_style(style, data)
    folders = fabric_folders(folder)
    if folders and masks:
        raise InputError(f"--masks {masks}: {folder} holds several fabrics, and each has its own masks/")
    fabrics = [open_fabric(path, masks) for path in folders or [folder]]  # a stray mask should not wait for the work
    options = Options(threshold, only, papers, edges, mm_per_px, data)
    results: list[list[Judged]] = []
    for fabric in fabrics:
        results.append([])
        for judged in judge_fabric(fabric, stored, options):
            results[-1].append(judged)
            show(printable(f"evaluating {fabric.name}: {len(results[-1])} of {len(fabric.masks)} images"))
    show("")
    rows = [{"fabric": f.name, "style": style} | summarise([own]) for f, own in zip(fabrics, results, strict=True)]
    total = [{"fabric": None, "style": style} | summarise(results)] if folders else []
    print("\n".join(map(json.dumps, rows + total) if as_json else _text(rows, total)))


def _text(fabrics: list[Summary], total: list[Summary]) -> list[str]:
    rows = fabrics + total
    counts = [[_name(row), *(cell.format(**row) for cell in COLUMNS.values())] for row in rows]
    notes = [_false_rate(row) for row in rows if row["false_per_100m2"] is not None]
    for row in fabrics:
        for key, title in (("missed_in", "missed in"), ("false_in", "false in"), ("unseen_in", "unseen in")):
            if row[key]:
                notes.append(f"{_name(row)}: {title} " + ", ".join(Path(path).name for path in row[key]))
    lines = [*table([["", *COLUMNS], *counts], "<" + ">" * len(COLUMNS)), *[""] * bool(notes), *map(printable, notes)]
    return [*lines, "", *table([cells for row in rows for cells in _method_rows(row)], "<>>><")]


def _name(row: Summary) -> str:
    return "Total" if row["fabric"] is None else str(row["fabric"])


def _false_rate(row: Summary) -> str:
    by_length, by_area = (
        "{:,.1f} (95%: {:,.1f} to {:,.1f})".format(row[key], *row[f"{key}_interval"])
        for key in ("false_per_100m", "false_per_100m2")
    )
    return (
        f"{_name(row)}: {by_length} false entries in 100 m of cloth {row['clean_width_mm']:g} mm wide, "
        f"or {by_area} in 100 m², from {row['clean_m']:g} m of clean images"
    )


def _method_rows(row: Summary) -> list[list[str]]:
    rows = [[f"{_name(row)}, on {row['units']} units", "success", "recall", "false alarms", ""]]
    for name, rates in row["methods"].items():
        shares = ("" if rates[key] is None else f"{rates[key]:.2%}" for key in ("success", "recall", "false"))
        setting = "".join(text.format(**rates) for key, text in SETTING_TEXTS.items() if key in rates)
        rows.append([f"  {name}", *shares, setting])
    return rows
