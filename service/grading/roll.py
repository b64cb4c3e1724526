"""A roll's record. Every line in it is counted from the roll's first line."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from weftscan.drivers.source import Scale
from weftscan.service.grading.rules import METRIC, Rules
from weftscan.service.model import Box, Defect, Gap, Metre, Origin
lazy from weftscan.service.styles.style import Style

LINE = "line"  # the source of every roll that the daemon stores; any other is a replay,
CUT = "cut"  # but for a piece that a cut plan has issued

State = Literal["open", "suspended", "ended"]
Review = Literal["confirmed", "dismissed"]
Closed = Literal["inspected by hand", "cut out"]


@dataclass(frozen=True)
class StyleFacts:
    """What a record says of the style that the roll was inspected with."""

    name: str
    version: int
    scale: Scale
    can_pass: bool = True
    classifier: str | None = None
    sensitivity: float = 1.0
    smallest_mm: dict[str, float | None] = field(default_factory=dict)
    width_mm: float | None = None  # as taught
    holds_shade: bool = False

    @classmethod
    def of(cls, style: Style) -> StyleFacts:
        smallest = dict(style.smallest_mm)
        return cls(
            style.name,
            style.version,
            style.scale,
            style.can_pass,
            style.classifier,
            style.sensitivity,
            smallest,
            style.width_mm,
            style.look.shade is not None,
        )


@dataclass(frozen=True, slots=True)
class Stretch:
    """One step of the width log: up to a metre of cloth with its mean edges, or any length without edges."""

    line: int
    lines: int
    kind: Literal["cloth", "unseen", "background", "no cloth"]  # the last is 0.1.0's, which could be blind too
    left: float = 0.0
    right: float = 0.0
    left_selvedge: int | None = None  # see `Band.selvedges`; the widest, or 0 if the edge was ever out of view
    right_selvedge: int | None = None

    @property
    def end_line(self) -> int:
        return self.line + self.lines

    @property
    def has_cloth(self) -> bool:
        """Whether it was seen or not."""
        return self.kind in ("cloth", "unseen")


@dataclass(frozen=True, slots=True)
class Entry:
    """A defect in the record, with the machine's verdict and a person's side by side."""

    number: int  # unique in its roll; negative for one that a person added
    box: Box
    peak_x: int
    peak_line: int
    score: float
    detectors: tuple[str, ...]
    plain_name: str
    edges: tuple[int, int]
    growing: bool = False
    file: str = ""
    guess: str | None = None  # the classifier's
    confidence: float | None = None
    harmless: bool = False
    review: Review | None = None
    reviewed_name: str | None = None
    reviewer: str = ""
    reviewed: float | None = field(default=None, compare=False)  # Unix time

    @classmethod
    def of(cls, defect: Defect, first_line: int, number: int) -> Entry:
        box = replace(defect.box, line=defect.box.line - first_line)
        peak = defect.peak_x, defect.peak_line - first_line
        found = *peak, defect.score, defect.detectors, defect.name, defect.edges
        return cls(number, box, *found, defect.growing, defect.file, harmless=defect.harmless)

    @property
    def machine_name(self) -> str:
        return self.guess or self.plain_name

    @property
    def name(self) -> str:
        """The class in force."""
        return self.reviewed_name or self.guess or self.plain_name

    @property
    def counts(self) -> bool:
        """Whether it is a defect. The rules may still excuse it."""
        return self.review == "confirmed" if self.review else not self.harmless

    @property
    def from_left_px(self) -> float:
        """From the cloth's left edge to its centre."""
        return self.box.x + self.box.width / 2 - self.edges[0]

    @property
    def added(self) -> bool:
        return self.number < 0

    @property
    def label(self) -> str:
        return f"A{-self.number}" if self.added else str(self.number)


@dataclass(frozen=True)
class Closure:
    """What a person did about a gap."""

    closed: Closed
    name: str
    time: float
    note: str = ""


@dataclass(frozen=True)
class Roll(Origin):
    style: StyleFacts
    lines: int
    stretches: tuple[Stretch, ...]
    gaps: tuple[Gap, ...]
    entries: tuple[Entry, ...]  # in cloth order
    rules: Rules = METRIC
    source: str = ""
    measured: tuple[Metre, ...] = ()  # in order; none in a roll that was stored before cloth was measured
    # The rest is known for a stored roll only.
    id: int = 0
    number: str = ""
    run: int = 1
    lot: str = ""
    state: State = "ended"
    started: float | None = None  # Unix time
    ended: float | None = None
    closures: dict[Gap, Closure] = field(default_factory=dict)
    plan_faults: tuple[str, ...] = ()  # of a piece: what its cut plan held against it, besides the rules
    doubts: tuple[str, ...] = ()  # why this record may not tell all, so that it cannot pass

    @cached_property
    def cut_out(self) -> list[tuple[int, int]]:
        """The first line and the end of each length that was cut out, in order and apart."""
        return merged((gap.box.line, gap.box.end_line) for gap in self.gaps_closed("cut out"))

    def gaps_closed(self, how: Closed | None) -> list[Gap]:
        """With None, the open ones."""
        return [gap for gap in self.gaps if how == (self.closures[gap].closed if gap in self.closures else None)]

    def is_cut_out(self, line: int, end_line: int) -> bool:
        index = bisect_right(self.cut_out, line, key=lambda span: span[0])
        return index > 0 and end_line <= self.cut_out[index - 1][1]

    @property
    def length_m(self) -> float:
        return self.metres(self.lines)

    def metres(self, lines: float) -> float:
        return lines * self.style.scale.mm_per_line / 1000


def merged(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    """In order, with those that touch made one."""
    joined: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined


def unnumbered(roll_id: int, source: str = LINE) -> str:
    """What a roll that nobody numbered is called."""
    return f"{'auto' if source == LINE else 'replay'}-{roll_id}"
