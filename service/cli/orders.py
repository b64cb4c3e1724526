"""`weftscan orders`."""

import json
import sys
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Annotated

import typer

from weftscan.errors import refusing
from weftscan.files import read_start
from weftscan.service.cli.options import DEFAULT_DATA, Data, Json, RollName
from weftscan.service.reports.build import report_grade
from weftscan.service.reports.terminal import count_text, grade_text
from weftscan.service.storage.orders import Orders
from weftscan.service.storage.store import Store
from weftscan.service.text import printable, table

command = typer.Typer(no_args_is_help=True)


@command.command("import")
def import_orders(
    file: Annotated[Path, typer.Argument(help="CSV with a row for each roll or order.")],
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Add or update the orders and rolls that the file lists. The service may keep running."""
    with Store(data) as store, refusing(file):
        done = Orders(store).take(read_start(file))
    if as_json:
        print(json.dumps(asdict(done)))
        return
    print(f"Imported {count_text(done.orders, 'order')} and {count_text(done.rolls, 'roll')}.")
    read = [
        column if column == heading.casefold() else f"{column} from {heading!r}"
        for column, heading in done.columns.items()
    ]
    for title, names in (("Read", read), ("Ignored", done.ignored), ("Styles not taught yet", done.untaught)):
        if names:
            print(printable(f"{title}: {', '.join(names)}"))


@command.command("list")
def list_orders(
    text: Annotated[str, typer.Argument(help="Part of an order, customer or style, or a roll's number.")] = "",
    limit: Annotated[int, typer.Option(min=1, help="How many to list.")] = 50,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """List the orders, with the rules that each chooses."""
    with Store(data) as store:
        orders = Orders(store).search(text, limit)
    if as_json:
        sys.stdout.writelines(json.dumps(asdict(order)) + "\n" for order in orders)
        return
    rows = [("order", "customer", "style", "lot", "rules", "rolls listed", "run")]
    lines = table([*rows, *(tuple(map(str, astuple(order))) for order in orders)], "<<<<<>>")
    print("\n".join(lines) if orders else f"No {'such ' * bool(text)}orders in {data}")


@command.command()
def assign(
    roll: RollName,
    order: Annotated[str | None, typer.Option(help="A listed one brings its customer and its rules.")] = None,
    customer: str | None = None,
    loom: str | None = None,
    shift: str | None = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Correct a stored roll's order, customer, loom or shift."""
    with Store(data) as store:
        roll_id = store.find(roll)
        Orders(store).assign(roll_id, {"order": order, "customer": customer, "loom": loom, "shift": shift})
        grade, record = store.regrade(roll_id), store.roll(roll_id, entries=False)
    details = record.origin() | {"rules": record.rules.name}
    print(printable(", ".join(f"{key} {value}" for key, value in details.items() if value)))
    print(grade_text(report_grade(grade.in_state(record.state), record.rules)))


@command.command()
def remove(order: str, data: Data = DEFAULT_DATA) -> None:
    """Take an order and its rolls off the list. Rolls that have run stay as they are."""
    with Store(data) as store:
        Orders(store).remove(order)
