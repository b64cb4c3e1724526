"""`weftscan styles`."""

import json
from dataclasses import asdict, replace
from typing import Annotated, Any

import typer

from weftscan.errors import InputError
from weftscan.service.classify.files import Classifiers
from weftscan.service.cli.options import DEFAULT_DATA, Data, Json
from weftscan.service.styles.files import Styles
from weftscan.service.styles.style import Style
from weftscan.service.text import table


def command(
    name: Annotated[str | None, typer.Argument(help="Without it, all are listed.")] = None,
    sensitivity: Annotated[float | None, typer.Option(help="1 as taught, up to 2; higher lists fainter marks.")] = None,
    least_mm: Annotated[float | None, typer.Option(help="List no defect whose longer side is shorter.")] = None,
    classifier: Annotated[str | None, typer.Option(help="The classifier that names defects; '' for none.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:

    given = {"sensitivity": sensitivity, "least_mm": least_mm, "classifier": classifier}
    settings: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    styles = Styles(data)
    if settings:
        if name is None:
            raise InputError("name the style to change")
        if "classifier" in settings:
            settings["classifier"] = settings["classifier"] or None
            if settings["classifier"]:
                Classifiers(data).load(settings["classifier"])
        styles.save(replace(styles.load(name), **settings))
    listed = [styles.load(each) for each in ([name] if name is not None else styles.names())]
    rows = [["style", "version", "sensitivity", "least mm", "classifier", "sees"]]
    for style in listed:
        numbers = (str(style.version), f"{style.sensitivity:g}", f"{style.least_mm:g}")
        rows.append([style.name, *numbers, style.classifier or "", sees(style)])
    lines = [json.dumps(style_facts(style)) for style in listed] if as_json else table(rows, "<>>><<")
    print(*lines, sep="\n", end="\n" * bool(lines))


def style_facts(style: Style) -> dict[str, Any]:
    return {
        "style": style.name,
        "version": style.version,
        **asdict(style.scale),
        "repeat_px": [repeat and round(repeat, 2) for repeat in style.repeat_px],
        "bad_columns": style.look.bad_columns,
        "width_mm": style.width_mm,
        "background_grey": style.look.background and round(style.look.background.grey),
        "taught_m2": round(style.taught_m2, 3),
        "false_per_100m": style.false_per_100m,
        "smallest_mm": style.smallest_mm,
        "can_pass": style.can_pass,
        "sensitivity": style.sensitivity,
        "least_mm": style.least_mm,
        "classifier": style.classifier,
    }


def sees(style: Style) -> str:
    sizes = (
        f"{kind}s from {mm:g} mm" if mm else f"none of the standard {kind}s" for kind, mm in style.smallest_mm.items()
    )
    return ", ".join(sizes)
