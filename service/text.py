"""Text for the terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

WIDEST = 10_000  # so that no cell is wrapped or cut


def printable(text: str) -> str:
    """Users' text with control characters and undecodable bytes spelled out."""
    return "".join(c if c.isprintable() or c in "\u200c\u200d\xa0\u3000" else ascii(c)[1:-1] for c in text)


def table(rows: Sequence[Sequence[str]], align: str) -> list[str]:
    """Lines of padded columns. `align` holds a < or > for each."""
    grid = Table.grid(*(Column(justify="left" if side == "<" else "right") for side in align), padding=(0, 2))
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    lines = Console(width=WIDEST).render_lines(grid, pad=False)
    return ["".join(segment.text for segment in line).rstrip() for line in lines]
