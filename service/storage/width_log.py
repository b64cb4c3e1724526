"""Folds bands into a roll's length, width log and gaps. Memory and the database share this bookkeeping."""

from collections.abc import Iterable
from dataclasses import replace

from weftscan.drivers.source import Scale
from weftscan.service.grading.roll import Stretch
from weftscan.service.model import Band, Box, Gap, GapCause, width_tolerance_px

STRETCH_MM = 1000


def settle(
    stretches: Iterable[Stretch], gaps: Iterable[Gap], width_px: int
) -> tuple[tuple[Stretch, ...], tuple[Gap, ...]]:
    """Put a record in order. 0.1.0's "no cloth" between cloth becomes a gap, since it could be a blinded camera."""
    parts, gaps = list(stretches), list(gaps)
    cloth = [index for index, part in enumerate(parts) if part.kind == "cloth"]
    for index in range(cloth[0], cloth[-1]) if cloth else ():
        if (part := parts[index]).kind == "no cloth":
            parts[index] = replace(part, kind="unseen")
            gaps.append(Gap(Box(0, part.line, width_px, part.lines), GapCause.CLOTH_NOT_FOUND))
    return tuple(parts), tuple(sorted(gaps, key=lambda gap: (gap.box.line, gap.box.x)))


def _selvedges(stretch: Stretch) -> tuple[int | None, int | None]:
    return stretch.left_selvedge, stretch.right_selvedge


def _wider(one: int | None, other: int | None) -> int | None:
    return one and other and max(one, other)


class WidthLog:
    """`stretches` and `gaps` gather what is new or changed. A caller that has stored them may clear them."""

    def __init__(self, scale: Scale, first_line: int | None = None, lines: int = 0, last_gap: int = 0) -> None:
        self.lines = lines
        self.width_px = 0
        self.stretches: dict[int, Stretch] = {}  # by first line
        self.gaps: dict[int, Gap] = {}  # by number
        self._origin = first_line
        self._scale = scale
        self._stretch: Stretch | None = None
        self.last_gap = last_gap
        self._open_gaps: dict[tuple[str, bool, int, int], tuple[int, Gap]] = {}

    @property
    def origin(self) -> int:
        """The line of the source that is the roll's line 0."""
        return self._origin or 0

    def add(self, band: Band) -> None:
        if self._origin is None:
            self._origin = band.first_line - self.lines
        self.width_px = max(self.width_px, band.width_px)
        line = band.first_line - self._origin
        if line > self.lines and band.lines:
            self.add_gap(Gap(Box(0, self.lines, band.width_px, line - self.lines), GapCause.LINES_MISSING))
            self._extend(Stretch(self.lines, line - self.lines, "unseen"))
        for gap in band.gaps:
            self.add_gap(replace(gap, box=replace(gap.box, line=gap.box.line - self._origin)))
        lines = min(band.lines, line + band.lines - self.lines)
        if lines > 0 and band.edges and (band.whole or band.gaps):
            self._extend(Stretch(self.lines, lines, "cloth", *band.edges, *band.selvedges))
        elif lines > 0:
            self._extend(Stretch(self.lines, lines, "unseen" if band.gaps else "background"))
        self._open_gaps = {key: held for key, held in self._open_gaps.items() if held[1].box.end_line >= line}

    def add_gap(self, gap: Gap) -> None:
        """Add a gap, in the roll's own lines. It joins one of the same cause that it touches."""
        box = gap.box
        for key, (number, earlier) in self._open_gaps.items():
            other = earlier.box
            shared_px = min(box.end_x, other.end_x) - max(box.x, other.x)
            # Wandering edges move a gap's sides a little. Gaps of quite different widths stay apart.
            alike = shared_px >= 0.9 * max(box.width, other.width)
            touching = box.line <= other.end_line and other.line <= box.end_line
            if key[:2] == (gap.cause, gap.length_known) and alike and touching:
                self.gaps[number] = replace(gap, box=box.union(other))
                self._open_gaps[key] = number, self.gaps[number]
                return
        self.last_gap += 1
        self.gaps[self.last_gap] = gap
        self._open_gaps[gap.cause, gap.length_known, box.x, box.width] = self.last_gap, gap

    def _continues(self, last: Stretch, new: Stretch) -> bool:
        """A step in the width starts another stretch, so that no mean hides it."""
        if last.kind != "cloth" or new.kind != "cloth":
            return last.kind == new.kind
        width = last.right - last.left
        steady = abs(new.right - new.left - width) <= width_tolerance_px(width, self._scale.mm_per_px)
        return steady and last.lines + new.lines <= STRETCH_MM / self._scale.mm_per_line

    def _extend(self, new: Stretch) -> None:
        last = self._stretch
        if last and self._continues(last, new):
            lines = last.lines + new.lines
            left = (last.left * last.lines + new.left * new.lines) / lines
            right = (last.right * last.lines + new.right * new.lines) / lines
            new = Stretch(
                last.line, lines, last.kind, left, right, *map(_wider, _selvedges(last), _selvedges(new), strict=True)
            )
        self._stretch = self.stretches[new.line] = new
        self.lines = new.end_line
