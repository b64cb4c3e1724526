"""`weftscan teach` and `weftscan styles`."""

import json
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from drivers.checked import refusing
from drivers.errors import InputError
from drivers.files import write_atomically
from service.cli.sources import open_source
from service.cli.watching import Pitch, Watched, scale_note
from service.inspection.classifier_files import Classifiers
from service.inspection.style import HOLE_THAT_MUST_BE_SEEN_MM, Style, Styles, check_name
from service.rolls.printing import printable, table


def run_teach(name: str, texts: list[str], false_per_100m: float, pitch: Pitch, data: Path, as_json: bool) -> None:
    from service.inspection.portrait import portrait
    from service.inspection.teach import learn_sources

    check_name(name)
    if Path(name).is_file() and Path(name).suffix:
        raise InputError(f"{name}: is a file; the style's name comes first")
    sources = [open_source(text, *pitch) for text in texts]
    for text, source in zip(texts, sources, strict=True):
        if not sources[0].calibration.scale.matches(source.calibration.scale):
            raise InputError(f"{text}: its scale is not that of {texts[0]}")
    lesson = learn_sources(name, [Watched(source, "teaching") for source in sources], false_per_100m)
    style, styles = lesson.style, Styles(data)
    with refusing(data):
        if styles.versions(name):
            before = styles.load(name)
            style = replace(style, classifier=before.classifier, least_mm=before.least_mm)
        style = styles.save(style)
        picture = styles.path(name, style.version).with_suffix(".png")
        write_atomically(picture, portrait(style, lesson.fit))
    fit = lesson.fit
    facts = _facts(style) | {
        "extrapolated": round(fit.windows_in_budget / fit.windows, 1),
        "cast_out": round(fit.cast_out / (fit.cast_out + fit.windows), 4),
        "tried_on_unseen_cloth": lesson.tried_on_unseen_cloth,
        "picture": str(picture),
    }
    if note := scale_note(sources[0], pitch):
        print(note, file=sys.stderr)
    print(json.dumps(facts) if as_json else _lesson_text(style, facts))


def run_styles(name: str | None, settings: dict[str, Any], data: Path, as_json: bool) -> None:
    styles = Styles(data)
    if settings:
        if name is None:
            raise InputError("name the style to change")
        if "classifier" in settings:
            settings["classifier"] = settings["classifier"] or None
            if settings["classifier"]:
                Classifiers(data).load(settings["classifier"])
        with refusing(data):
            styles.save(replace(styles.load(name), **settings))
    listed = [styles.load(each) for each in ([name] if name is not None else styles.names())]
    rows = [["style", "version", "sensitivity", "least mm", "classifier", "sees"]]
    for style in listed:
        numbers = (str(style.version), f"{style.sensitivity:g}", f"{style.least_mm:g}")
        rows.append([style.name, *numbers, style.classifier or "", _sees(style)])
    lines = [json.dumps(_facts(style)) for style in listed] if as_json else table(rows, "<>>><<")
    print(*lines, sep="\n", end="\n" * bool(lines))


def _facts(style: Style) -> dict[str, Any]:
    return {
        "style": style.name,
        "version": style.version,
        **asdict(style.scale),
        "repeat_px": [repeat and round(repeat, 2) for repeat in style.texture.repeat_px],
        "bad_columns": style.look.bad_columns,
        "taught_m2": round(style.taught_m2, 3),
        "false_per_100m": style.false_per_100m,
        "margins": style.margins,
        "smallest_mm": style.smallest_mm,
        "can_pass": style.can_pass,
        "sensitivity": style.sensitivity,
        "least_mm": style.least_mm,
        "classifier": style.classifier,
    }


def _sees(style: Style) -> str:
    sizes = (
        f"{kind}s from {mm:g} mm" if mm else f"none of the standard {kind}s" for kind, mm in style.smallest_mm.items()
    )
    return ", ".join(sizes)


def _lesson_text(style: Style, facts: dict[str, Any]) -> str:
    axes = zip(facts["repeat_px"], ("across", "along"), strict=True)
    repeat = ", ".join(f"{px:.1f} px {axis}" if px else f"none {axis}" for px, axis in axes)
    reach = f"{facts['extrapolated']:,.0f} times the cloth seen" if facts["extrapolated"] > 1 else "not at all"
    rows = [
        ["Repeat", repeat if any(facts["repeat_px"]) else "none found"],
        ["Cloth", f"{style.taught_m2:.3g} m² fitted; {facts['cast_out']:.1%} was cast out as defects"],
        ["Thresholds", f"for {style.false_per_100m:g} false in 100 m of full web, extrapolated {reach}"],
        ["Margins", ", ".join(f"{name} x {margin:g}" for name, margin in style.margins.items())],
        ["Sees", _sees(style) + ("" if facts["tried_on_unseen_cloth"] else " (too little cloth to keep some back)")],
    ]
    if style.look.bad_columns:
        rows.append(["Bad columns", ", ".join(map(str, style.look.bad_columns))])
    rows.append(["Picture", facts["picture"]])
    lines = [printable(f"Style {style.name}, version {style.version}"), *(f"  {line}" for line in table(rows, "<<"))]
    if not style.can_pass:
        lines.append(f"It misses a {HOLE_THAT_MUST_BE_SEEN_MM:g} mm hole, so no roll can pass with it.")
    return "\n".join(lines)
