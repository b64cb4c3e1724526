"""Telling a user how far a source has been read."""

import sys
from collections.abc import Callable, Iterator

from weftscan.drivers.source import Calibration, Loss, Source, Strip

Show = Callable[[str], None]


def show(text: str) -> None:
    """Replace the line of progress; an empty text clears it."""
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)


class Watched:
    """`most_lines` cuts a long source short."""

    def __init__(self, source: Source, doing: str, progress: Show | None = None, most_lines: int | None = None) -> None:
        self._source, self._doing, self._most = source, doing, most_lines
        self._show = progress or (lambda _: None)
        self.pixels = 0

    @property
    def calibration(self) -> Calibration:
        return self._source.calibration

    @property
    def lines(self) -> int | None:
        return min((lines for lines in (self._source.lines, self._most) if lines), default=None)

    def strips(self) -> Iterator[Strip | Loss]:
        metres = self.calibration.scale.mm_per_line / 1000
        whole = f" of {self.lines * metres:.1f}" if self.lines else ""
        first = None
        for index, event in enumerate(self._source.strips()):
            first = event.first_line if first is None else first
            if self._most and event.first_line - first >= self._most:
                break
            if isinstance(event, Strip):
                self.pixels += event.pixels.size
            if index % 16 == 1:
                self._show(f"{self._doing}: {(event.first_line - first) * metres:.1f}{whole} m")
            yield event
        self._show("")
