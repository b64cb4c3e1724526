"""`weftscan styles`."""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Annotated, Any

import typer

from weftscan.errors import InputError
from weftscan.service.classify.files import Classifiers
from weftscan.service.cli.options import DEFAULT_DATA, Data, Json
from weftscan.service.storage.learning import Forecast, learn_from_review
from weftscan.service.storage.store import Store
from weftscan.service.storage.styles import Styles
from weftscan.service.styles.style import Style
from weftscan.service.text import printable, table

HEADINGS = "style", "version", "sensitivity", "least mm", "classifier", "sees"


def command(
    name: Annotated[str | None, typer.Argument(help="Without it, all are listed.")] = None,
    sensitivity: Annotated[float | None, typer.Option(help="1 as taught, up to 2; higher lists fainter marks.")] = None,
    least_mm: Annotated[float | None, typer.Option(help="List no defect whose longer side is shorter.")] = None,
    classifier: Annotated[str | None, typer.Option(help="The classifier that names defects; '' for none.")] = None,
    learn: Annotated[bool, typer.Option("--learn", help="Quieten marks like those dismissed in review.")] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Drop what was learnt from review.")] = False,
    restore: Annotated[int | None, typer.Option(min=1, help="Save a copy of this version as the next.")] = None,
    versions: Annotated[bool, typer.Option("--versions", help="List the earlier versions too.")] = False,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:

    given = {"sensitivity": sensitivity, "least_mm": least_mm, "classifier": classifier}
    settings: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    if learn and forget:
        raise InputError("give --learn or --forget, not both")
    if forget:
        settings["quiet_marks"] = None
    styles, forecast = Styles(data), None
    if settings or learn or restore:
        if name is None:
            raise InputError("name the style to change")
        if "classifier" in settings:
            settings["classifier"] = settings["classifier"] or None
            if settings["classifier"]:
                Classifiers(data).load(settings["classifier"])
        changed = replace(styles.load(name, restore), **settings)
        if learn:
            with Store(data) as store:
                changed, forecast = learn_from_review(store, changed)
            if not as_json:
                print(_forecast_text(forecast))
        styles.save(changed)
    listed = _readable(styles, name, versions)
    if as_json:
        learnt = {"forecast": asdict(forecast)} if forecast else {}
        sys.stdout.writelines(json.dumps(style_facts(style) | learnt) + "\n" for style in listed)
    else:
        print(*table([HEADINGS, *map(_row, listed)], "<>>><<"), sep="\n")


def _row(style: Style) -> tuple[str, ...]:
    numbers = str(style.version), f"{style.sensitivity:g}", f"{style.least_mm:g}"
    return style.name, *numbers, style.classifier or "", sees(style)


def _readable(styles: Styles, name: str | None, versions: bool) -> Iterator[Style]:
    """In a list, a damaged version is told of and hides no other. A style that is named is read whole."""
    load = styles.load_to_list if name is None else styles.load
    for each in styles.names() if name is None else [name]:
        for version in (*(styles.versions(each)[:-1] if versions else ()), None):
            try:
                yield load(each, version)
            except InputError as error:
                if name is not None and not (versions and styles.newest(name)):
                    raise
                print("weftscan:", printable(str(error)), file=sys.stderr)


def _forecast_text(forecast: Forecast) -> str:
    text = (
        f"By cross-validation, {forecast.dismissed_quiet} of {forecast.dismissed} dismissed entries would go quiet "
        f"and {forecast.confirmed_lost} of {forecast.confirmed} confirmed ones would be lost."
    )
    return text + f" Left out for want of a picture: {forecast.without_picture}." * bool(forecast.without_picture)


def style_facts(style: Style) -> dict[str, Any]:
    return {
        "style": style.name,
        "version": style.version,
        **asdict(style.scale),
        "repeat_px": [repeat and round(repeat, 2) for repeat in style.repeat_px],
        "pattern": _pattern_facts(style),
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
        "learnt_dismissals": style.learnt_dismissals,
    }


def _pattern_facts(style: Style) -> dict[str, float | None] | None:
    """Its repeat, which is None a way that it has none, and how much further along the next one across lies."""
    if not (pattern := style.look.pattern):
        return None
    ((across, drop), (_, along)), (repeats_across, repeats_along) = (
        pattern.shifts,
        (k == "repeat" for k in pattern.kinds),
    )
    if not repeats_along:  # stripes that slant are further apart across than straight through them
        across += drop * drop / across
    drop = drop % along if repeats_across and repeats_along and 0.03 < drop / along % 1 < 0.97 else 0
    return {
        "across_mm": round(abs(across) * style.scale.mm_per_px, 1) if repeats_across else None,
        "along_mm": round(along * style.scale.mm_per_line, 1) if repeats_along else None,
        "drop_mm": round(drop * style.scale.mm_per_line, 1),
    }


def sees(style: Style) -> str:
    sizes = (
        f"{kind}s from {mm:g} mm" if mm else f"none of the standard {kind}s" for kind, mm in style.smallest_mm.items()
    )
    return ", ".join(sizes)
