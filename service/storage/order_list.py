"""Reads the order list that an ERP saves as CSV. A row is one roll, or with no roll one order."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from weftscan.service.grading.csv_table import CsvTable, Row, find_table, table_text

MOST_ROWS = 100_000
MOST_TEXT = 200
NAMES = {  # the headings that each column may have, best first
    "roll": ("roll", "piece"),
    "order": ("order", "salesorder", "customerorder"),
    "customer": ("customer", "buyer", "client"),
    "style": ("style", "article"),
    "lot": ("lot", "dyelot", "batch"),
    "loom": ("loom",),
    "shift": ("shift",),
    "shipment": ("shipment",),
    "rules": ("rules", "ruleset"),
}
ENDINGS = ("", "name", "number", "no", "nr", "id", "code")
HEADINGS = {
    name + ending: (column, (rank, place))
    for column, names in NAMES.items()
    for rank, name in enumerate(names)
    for place, ending in enumerate(ENDINGS)
}
ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+", re.IGNORECASE)  # what a spreadsheet makes of a long number
AS_TEXT = re.compile(r'="(.*)"')  # how an ERP keeps a spreadsheet from doing so

Values = dict[str, str]  # by column; one that the file lacks is left out


@dataclass(frozen=True)
class OrderList:
    orders: list[Values]
    rolls: list[Values]
    columns: dict[str, str]  # the heading that each was read from
    ignored: list[str]  # the other headings


def _heading(cell: str) -> tuple[str, tuple[int, int]] | None:
    return HEADINGS.get(re.sub(r"[\s_.#-]", "", cell.casefold()))


def _header_score(cells: list[str]) -> int:
    """A title such as "Order, SO-1, Customer, Acme" names fewer columns than the header below it."""
    columns = {known[0] for known in map(_heading, cells) if known}
    return len(columns) if len(columns) > 1 and not columns.isdisjoint(("roll", "order")) else 0


def _places(table: CsvTable) -> dict[str, int]:
    best: dict[str, tuple[tuple[int, int], int]] = {}
    for (column, rank), place in sorted((known, at) for at, known in enumerate(map(_heading, table.header)) if known):
        if column in best and best[column][0] == rank:
            raise ValueError(f"line {table.header_line}: the column {column} is named twice")
        best.setdefault(column, (rank, place))
    return {column: best[column][1] for column in NAMES if column in best}


def _values(row: Row, places: dict[str, int], rule_sets: Values) -> Values:
    line, cells = row
    values = {}
    for column, place in places.items():
        values[column] = cell = guarded[1] if (guarded := AS_TEXT.fullmatch(cells[place])) else cells[place]
        if len(cell) > MOST_TEXT:
            raise ValueError(f"line {line}: the {column} has more than {MOST_TEXT} characters")
        if ROUNDED.fullmatch(cell):
            raise ValueError(f"line {line}: a spreadsheet has rounded the {column} to {cell}; save that column as text")
    if not (values.get("roll") or values.get("order")) and any(values.values()):
        raise ValueError(f"line {line}: it names neither a roll nor an order")
    if name := values.get("rules"):
        if name.casefold() not in rule_sets:
            raise ValueError(f"line {line}: no rule set named {name!r}; there are {', '.join(rule_sets.values())}")
        if not values.get("order"):
            raise ValueError(f"line {line}: rules belong to an order, and it names none")
        values["rules"] = rule_sets[name.casefold()]
    return values


def _agreed(rows: list[tuple[int, Values]], key: str, columns: Sequence[str]) -> Values:
    """What the rows of one roll or order say together. An empty cell agrees with any."""
    agreed = {}
    for column in (key, *(column for column in columns if column in rows[0][1])):
        given = [(line, values[column]) for line, values in rows if values[column]]
        first_line, agreed[column] = given[0] if given else (0, "")
        for line, value in given:
            if value.casefold() != agreed[column].casefold():
                raise ValueError(
                    f"line {line}: {key} {agreed[key]} has the {column} {value!r}, "
                    f"but {agreed[column]!r} in line {first_line}"
                )
    return agreed


def _order(rows: list[tuple[int, Values]]) -> Values:
    """An order may be of several styles and lots, and then has none. Its rolls' lots say nothing of another roll's."""
    order = _agreed(rows, "order", ("customer", "rules"))
    own = [values for _, values in rows if not values.get("roll")]
    for column, sources in (("style", own or [values for _, values in rows]), ("lot", own)):
        if found := {values[column].casefold(): values[column] for values in sources[::-1] if column in values}:
            order[column] = found.popitem()[1] if len(found) == 1 else ""
    return order


def read_orders(content: bytes, rule_names: Sequence[str]) -> OrderList:
    """Raises ValueError, naming the line, at anything that cannot be read for certain."""
    if (table := find_table(table_text(content, MOST_ROWS), _header_score)) is None:
        raise ValueError(f"no header row with the column roll or order, and another of {', '.join(NAMES)}")
    places, rule_sets = _places(table), {name.casefold(): name for name in rule_names}
    groups: dict[str, dict[str, list[tuple[int, Values]]]] = {key: defaultdict(list) for key in ("roll", "order")}
    for row in table.without_footer():
        values = _values(row, places, rule_sets)
        for key, group in groups.items():
            if values.get(key):
                group[values[key].casefold()].append((row[0], values))
    of_a_roll = [column for column in NAMES if column not in ("roll", "rules")]
    return OrderList(
        orders=[_order(rows) for rows in groups["order"].values()],
        rolls=[_agreed(rows, "roll", of_a_roll) for rows in groups["roll"].values()],
        columns={column: table.header[place] for column, place in places.items()},
        ignored=[cell for place, cell in enumerate(table.header) if cell and place not in places.values()],
    )
