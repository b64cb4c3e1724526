"""Commands that grade, classify and report."""

import json
import math
import sys
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from drivers.errors import InputError
from service.cli import classes
from service.cli.options import DEFAULT_DATA, Data, Json

commands = typer.Typer()
commands.add_typer(classes.commands, name="classes")

RollName = Annotated[str, typer.Argument(metavar="ROLL", help="A roll number, or NUMBER#RUN for an earlier run.")]


@commands.command()
def grade(
    file: Annotated[Path, typer.Argument(help="CSV with the columns position, length, width and class.")],
    length: Annotated[float, typer.Option(help="The roll's length, in m or yd.")],
    width: Annotated[float, typer.Option(help="Its usable width, in mm or in.")],
    units: Annotated[Literal["metric", "imperial"] | None, typer.Option(help="Default: those of --rules.")] = None,
    limit: Annotated[float | None, typer.Option(help="Points allowed per 100 m² or yd² (24 or 20).")] = None,
    rules: Annotated[str | None, typer.Option(help="A named rule set. Default: four-point.")] = None,
    decimal: Annotated[
        Literal["point", "comma"] | None, typer.Option(help="Needed only if the file leaves it open.")
    ] = None,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Grade a defect list kept in a spreadsheet."""
    from drivers.checked import refusing
    from service.rolls import grading
    from service.rolls.coverage import Cloth
    from service.rolls.defect_list import read_marks
    from service.rolls.printing import grade_text
    from service.rolls.rules import UNITS, load_rules
    from service.rolls.summary import grade_json

    for option, value, most in (("--length", length, 1e6), ("--width", width, 1e5)):
        if not (math.isfinite(value) and 0 < value <= most):
            raise InputError(f"{option} {value:g}: it must be over 0 and at most {most:.0f}")
    if not units and not rules:
        raise InputError(f"{file}: say whether it is in --units metric or imperial")
    chosen = load_rules(rules or f"four-point-{units}", data)
    if units and units != chosen.units:
        raise InputError(f"--units {units}: the rule set {chosen.name!r} is {chosen.units}")
    with refusing("--limit"):
        chosen = chosen if limit is None else replace(chosen, limit=limit)
    marks = read_marks(file, chosen.units, length, {"point": ".", "comma": ",", None: None}[decimal])
    cloth = Cloth(length * UNITS[chosen.units].length_m, width * UNITS[chosen.units].size_mm)
    result = grade_json(grading.grade(marks, cloth, chosen), chosen)
    print(json.dumps(result) if as_json else grade_text(result))


@commands.command()
def rolls(
    text: Annotated[str, typer.Argument(help="Part of a roll number, lot or style.")] = "",
    verdict: Annotated[Literal["pass", "fail", "incomplete"] | None, typer.Option(help="Only these.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 50,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """List the stored rolls, newest first."""
    from service.rolls.printing import table
    from service.rolls.store import Store

    with Store(data) as store:
        store.regrade_all()
        headers = store.search(text, verdict=verdict or "", limit=limit)
    if as_json:
        sys.stdout.writelines(json.dumps(asdict(header)) + "\n" for header in headers)
        return
    rows = [("roll", "run", "lot", "style", "started", "length m", "defects", "per 100", "verdict", "")]
    for roll in headers:
        started = f"{datetime.fromtimestamp(roll.started):%Y-%m-%d %H:%M}"
        figures = f"{roll.length_m:.2f}", str(roll.defects), f"{roll.points_per_100:.2f}"
        verdict_shown = roll.verdict if roll.state == "ended" else roll.state
        rows.append(
            (roll.number, str(roll.run), roll.lot, roll.style, started, *figures, verdict_shown, "on hold" * roll.held)
        )
    print("\n".join(table(rows, "<><<<>>><<")) if headers else f"No {'such ' * bool(text or verdict)}rolls in {data}")


@commands.command()
def report(
    roll: RollName,
    out: Annotated[Path, typer.Option(help="A folder, or one file ending in .html, .pdf, .csv or .json.")] = Path(),
    kind: Annotated[
        Literal["html", "pdf", "csv", "json"] | None, typer.Option("--format", help="Default: all four.")
    ] = None,
    revision: Annotated[int | None, typer.Option(min=1, help="An earlier revision. Default: the current one.")] = None,
    data: Data = DEFAULT_DATA,
    as_json: Annotated[bool, typer.Option("--json", help="Print the JSON and write no file.")] = False,
) -> None:
    """Write a roll's certificate as HTML, PDF, CSV and JSON."""
    from drivers.checked import refusing
    from drivers.files import write_atomically
    from service.rolls import certificates
    from service.rolls.printing import printable
    from service.rolls.store import Store

    named = [form for form in certificates.FORMATS if out.suffix.lower() == f".{form}" and not out.is_dir()]
    if not named and not out.exists() and out.suffix[1:].isalpha():
        raise InputError(f"{out}: a certificate is .html, .pdf, .csv or .json")
    if named and kind not in (None, *named):
        raise InputError(f"{out}: the name does not go with --format {kind}")
    with Store(data) as store:
        header = store.header(store.find(roll))
        if revision is None and header.state == "ended":
            revision = certificates.issue(store, header.id)
        if as_json:
            sys.stdout.buffer.write(certificates.document(store, header.id, "json", revision))
            return
        for form in named or ([kind] if kind else certificates.FORMATS):
            content = certificates.document(store, header.id, form, revision)
            path = out if named else out / certificates.document_name(header.number, header.run, revision or 0, form)
            with refusing(path):
                write_atomically(path, content)
            print(printable(str(path)))


@commands.command()
def hold(
    roll: RollName,
    release: Annotated[bool, typer.Option("--release", help="End the hold.")] = False,
    data: Data = DEFAULT_DATA,
) -> None:
    """Keep a roll's pictures and recordings from being deleted."""
    from service.rolls.printing import printable
    from service.rolls.store import Store

    with Store(data) as store:
        header = store.header(store.find(roll))
        store.hold(header.id, not release)
    print(f"Run {header.run} of {printable(header.number)} is {'no longer ' * release}on hold")


@commands.command()
def backup(
    out: Annotated[Path | None, typer.Argument(help="A new folder. Default: one in DATA/backups.")] = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Copy rolls, styles, classifiers and rules to a folder that --data can use. The service may keep running."""
    from service.rolls.backup import back_up

    out = out or data / "backups" / f"{datetime.now():%Y-%m-%d_%H%M%S}"
    back_up(data, out)
    print(out)
