"""`weftscan rolls`."""

import json
import sys
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Literal

import typer

from weftscan.service.cli.options import (
    DEFAULT_DATA,
    Data,
    Json,
)
from weftscan.service.storage.store import Header, Store
from weftscan.service.text import table


def command(
    text: Annotated[str, typer.Argument(help="Part of a roll number, lot, style, order, customer or loom.")] = "",
    verdict: Annotated[Literal["pass", "fail", "incomplete"] | None, typer.Option(help="Only these.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 50,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:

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
            (roll.number, str(roll.run), roll.lot, roll.style, started, *figures, verdict_shown, _remarks(roll))
        )
    print("\n".join(table(rows, "<><<<>>><<")) if headers else f"No {'such ' * bool(text or verdict)}rolls in {data}")


def _remarks(roll: Header) -> str:
    standing = roll.cut_plan or roll.piece
    remarks = "on hold" * roll.held, "cut" * bool(roll.cut_plan), standing if standing != "current" else ""
    return ", ".join(filter(None, remarks))
