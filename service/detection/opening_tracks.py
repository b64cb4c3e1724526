"""Joins the openings of one band after another into holes, and tells them from the ends of the cloth."""

import math
from dataclasses import dataclass, replace

from weftscan.drivers.source import Scale
from weftscan.service.detection import holes
from weftscan.service.detection.track import Track
from weftscan.service.model import Band, Box, Fragment

TOUCHING_PX = 8  # a stray thread across an opening does not make it two
END_SHARE = 1 / 3  # of the cloth's width; an opening this wide that reaches the roll's first or last line is its end
LONGEST_SLANT_MM = 300.0  # for so long, an opening at an edge may yet turn out to be the tail


@dataclass(eq=False)
class _Opening:
    track: Track
    at_edge: bool
    parts_cloth: bool
    is_head: bool = False


class OpeningTracks:
    """No hole is ever joined to a defect of another kind, so none is lost in a line or in a flood."""

    def __init__(self, scale: Scale, mid_roll: bool = False) -> None:
        self._scale = scale
        self._open: list[_Opening] = []
        self._first_line = -math.inf if mid_roll else None
        self._begun = mid_roll  # the cloth has filled its width
        self._edges: tuple[int, int] | None = None  # as last seen

    @property
    def undecided(self) -> bool:
        """Whether an opening may yet turn out to be either a hole or an end of the cloth."""
        return any(opening.is_head or self._may_be_tail(opening) for opening in self._open)

    def add(self, band: Band, fragments: tuple[Fragment, ...]) -> tuple[list[Track], list[int]]:
        """The tracks that are holes, open or just closed, and the numbers of those that became part of another."""
        self._first_line = band.first_line if self._first_line is None else self._first_line
        self._edges = band.edges or self._edges
        self._begun |= bool(band.edges and band.whole)
        left, right = self._edges or (0, band.width_px)
        if band.edges is None and not band.gaps and band.lines:
            box = Box(left, band.first_line, right - left, band.lines)
            fragments = (Fragment(box, (left + right) // 2, box.line + box.lines // 2, holes.SCORE, (holes.NAME,)),)
        absorbed = [number for fragment in fragments for number in self._join(fragment, band, left, right)]
        for opening in self._open:
            track = opening.track
            track.recent = [each for each in track.recent if band.end_line - each.box.end_line <= TOUCHING_PX]
            at_start = track.box.line <= self._first_line + TOUCHING_PX and self._is_wide(track)
            opening.is_head |= opening.at_edge and (at_start or not self._begun)
        listed = [opening.track for opening in self._open if not (opening.is_head or self._may_be_tail(opening))]
        self._open = [opening for opening in self._open if opening.track.recent]
        return listed, absorbed

    def finish(self) -> list[Track]:
        """The holes that were still open."""
        last, self._open = self._open, []
        ends = [each for each in last if each.is_head or (self._may_be_tail(each) and self._is_wide(each.track))]
        for opening in last:
            opening.track.recent = []
        return [opening.track for opening in last if opening not in ends]

    def _is_wide(self, track: Track) -> bool:
        return self._edges is None or track.box.width >= END_SHARE * (self._edges[1] - self._edges[0])

    def _may_be_tail(self, opening: _Opening) -> bool:
        track = opening.track
        short = track.box.lines * self._scale.mm_per_line < LONGEST_SLANT_MM
        return bool(track.recent) and not track.number and opening.at_edge and (short or opening.parts_cloth)

    def _join(self, fragment: Fragment, band: Band, left: int, right: int) -> list[int]:
        box = fragment.box
        sides = box.x <= left, box.end_x >= right
        new = _Opening(Track.of(fragment, replace(band, edges=(left, right))), any(sides), all(sides))
        linked = [
            opening
            for opening in self._open
            if any(box.grown(TOUCHING_PX + 1).overlaps(other.box) for other in opening.track.recent)
            # A slit that runs into an end of the cloth stays a hole of its own size.
            and not (new.parts_cloth and opening.track.number)
            and not ((opening.is_head or opening.parts_cloth) and not new.at_edge)
        ]
        if not linked:
            self._open.append(new)
            return []
        oldest, *others = sorted(linked, key=lambda opening: (not opening.track.number, opening.track.number))
        for opening in (*others, new):
            oldest.track.absorb(opening.track)
            oldest.at_edge |= opening.at_edge
            oldest.parts_cloth |= opening.parts_cloth
            oldest.is_head |= opening.is_head and not oldest.track.number
        self._open = [opening for opening in self._open if opening not in others]
        return [opening.track.number for opening in others if opening.track.number]
