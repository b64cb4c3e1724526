"""Joins fragments into defects, in cloth order."""

from dataclasses import dataclass, field, replace

import numpy as np

from weftscan.service.detection.shapes import plain_name, trimmed_hole
from weftscan.service.model import Band, Box, Defect, DefectKind, Findings, Fragment, Picture, Progress
from weftscan.service.styles.style import LEAST_THRESHOLD, Style

NEAR_PX = 48  # fragments this close are one defect
DASH_PX = {"warp": 400, "weft": 640}  # and so are pieces of one yarn with this much between them
PEAK_EVIDENCE = 4  # what any peak brings with it
GREATEST_GAIN = 1.5
SLANT = 0.05  # by which a yarn may leave its axis
TOUCHING_PX = 16
PLAIN_SHARE = 0.7  # of the threshold; good cloth seldom gets this far
PICTURE_MARGIN_LINES = 64


def _apart(a: Box, b: Box) -> tuple[int, int]:
    return max(a.x - b.end_x, b.x - a.end_x, 0), max(a.line - b.end_line, b.line - a.end_line, 0)


def _linked(a: Fragment, b: Fragment, threshold: float) -> bool:
    """The fainter of the two must have more reason to belong the further off it lies, or noise would form chains."""
    across, along = _apart(a.box, b.box)
    if max(across, along) <= TOUCHING_PX:
        return True
    plain = min(a.score, b.score) >= PLAIN_SHARE * threshold
    if plain and max(across, along) <= NEAR_PX:
        return True
    direction = a.line or b.line
    if not direction or (a.line and b.line and a.line != b.line):
        return False
    if any(not each.line and each.score < PLAIN_SHARE * threshold for each in (a, b)):
        return False
    ahead, aside = (along, across) if direction == "warp" else (across, along)
    reach = DASH_PX[direction] if plain and a.line == b.line else DASH_PX[direction] // 3
    return ahead <= reach and aside <= SLANT * ahead


@dataclass(eq=False)
class _Track:
    """A possible defect that later fragments may still add to."""

    box: Box
    peak: Fragment
    band: Band  # the peak's
    detectors: dict[str, float]
    recent: list[Fragment]
    evidence: float
    beside: list[Picture] = field(default_factory=list)  # pictures from the tiles next to the peak's
    number: int = 0  # 0 until it has been passed on
    changed: bool = True
    shown: tuple[int, int, int] | None = None  # what the last picture passed on was of

    @property
    def score(self) -> float:
        """Good cloth may reach the peak's score in one place, but not in many places in a row."""
        gain: float = max(self.evidence / PEAK_EVIDENCE, 1) ** 0.3
        return round(self.peak.score * min(gain, GREATEST_GAIN), 3)

    def absorb(self, other: "_Track") -> None:
        pictures = [*self.beside, *other.beside, *(p for p in (self.peak.picture, other.peak.picture) if p)]
        if other.peak.score > self.peak.score:
            self.peak, self.band = other.peak, other.band
        self.box = self.box.union(other.box)
        for name, score in other.detectors.items():
            self.detectors[name] = max(score, self.detectors.get(name, 0))
        self.recent += other.recent
        self.evidence += other.evidence
        own, x = self.peak.picture, self.peak.peak_x
        self.beside = [p for p in pictures if own and _adjoins(own, p) and p.x + 32 < x < p.x + p.pixels.shape[1] - 32]
        self.changed = True

    def picture(self) -> Picture | None:
        """The peak's picture, continued from the neighbouring tiles and trimmed to the defect."""
        if self.peak.picture is None:
            return None
        parts = sorted({p.line: p for p in (*self.beside, self.peak.picture)}.values(), key=lambda p: p.line)
        left, right = max(p.x for p in parts), min(p.x + p.pixels.shape[1] for p in parts)
        first = parts[0].line
        canvas = np.empty((max(p.line + len(p.pixels) for p in parts) - first, right - left), np.uint8)
        for part in parts:
            canvas[part.line - first :][: len(part.pixels)] = part.pixels[:, left - part.x : right - part.x]
        top = max(self.box.line - PICTURE_MARGIN_LINES, first)
        return Picture(left, top, canvas[top - first : self.box.end_line + PICTURE_MARGIN_LINES - first])


def _adjoins(a: Picture, b: Picture) -> bool:
    return a.line != b.line and max(a.line, b.line) < min(a.line + len(a.pixels), b.line + len(b.pixels))


class Joiner:
    """One physical defect is one entry. The threshold is applied after joining, so a faint line keeps its length."""

    def __init__(self, style: Style) -> None:
        self._style = style
        self._threshold = 1 / style.sensitivity
        self._tracks: list[_Track] = []
        self._count = 0
        self._band = Band(0, 0, 0, None)

    def add(self, band: Band, findings: Findings) -> Progress:
        self._band = band
        absorbed = [number for fragment in findings.fragments for number in self._join(fragment)]
        for track in self._tracks:
            track.recent = [fragment for fragment in track.recent if _within_reach(fragment, band.end_line)]
        if findings.gaps:
            band = replace(band, gaps=band.gaps + findings.gaps)
        near = self._near_misses()
        return Progress(band, self._pass_on(), tuple(absorbed), near)

    def finish(self) -> Progress:
        for track in self._tracks:
            track.recent = []
        band, near = replace(self._band, first_line=self._band.end_line, lines=0, gaps=()), self._near_misses()
        return Progress(band, self._pass_on(), near=near)

    def _join(self, fragment: Fragment) -> list[int]:
        """Add a fragment; return the numbers of the defects that it makes part of an older one."""
        bare = replace(fragment, picture=None)
        new = _Track(
            fragment.box, fragment, self._band, dict.fromkeys(fragment.detectors, fragment.score), [bare], bare.evidence
        )
        linked = [
            track for track in self._tracks if any(_linked(bare, other, self._threshold) for other in track.recent)
        ]
        if not linked:
            self._tracks.append(new)
            return []
        oldest, *others = sorted(linked, key=lambda track: (not track.number, track.number))
        for track in others:
            oldest.absorb(track)
            self._tracks.remove(track)
        oldest.absorb(new)
        return [track.number for track in others if track.number]

    def _pass_on(self) -> tuple[Defect, ...]:
        due = [track for track in self._tracks if (track.changed or not track.recent) and self._counts(track)]
        for track in self._tracks:
            track.changed = False
        self._tracks = [track for track in self._tracks if track.recent]
        return tuple(self._defect(track) for track in due)

    def _near_misses(self) -> tuple[Defect, ...]:
        """The finished tracks that another sensitivity could have listed."""
        faint = (t for t in self._tracks if not t.recent and t.score >= LEAST_THRESHOLD and not self._counts(t))
        return tuple(map(self._near_miss, faint))

    def _near_miss(self, track: _Track) -> Defect:
        edges = track.band.edges or (0, track.band.width_px)
        name = plain_name(track.box, None, edges, self._style.scale)
        return Defect(0, track.box, track.peak.peak_x, track.peak.peak_line, track.score, (), name, edges)

    def _counts(self, track: _Track) -> bool:
        scale = self._style.scale
        longer_mm = max(track.box.width * scale.mm_per_px, track.box.lines * scale.mm_per_line)
        return track.score >= self._threshold and longer_mm >= self._style.least_mm

    def _defect(self, track: _Track) -> Defect:
        if not track.number:
            self._count += 1
            track.number = self._count
        peak, picture = track.peak, track.picture()
        edges = track.band.edges or (0, track.band.width_px)
        shown = (picture.x, picture.line, picture.pixels.size) if picture else None
        fresh, track.shown = shown != track.shown, shown
        name = plain_name(track.box, picture, edges, self._style.scale)
        box = trimmed_hole(track.box, picture, edges) if picture and name == DefectKind.HOLE else track.box
        return Defect(
            number=track.number,
            box=box,
            peak_x=min(max(peak.peak_x, box.x), box.end_x - 1),
            peak_line=min(max(peak.peak_line, box.line), box.end_line - 1),
            score=track.score,
            detectors=tuple(sorted(name for name, score in track.detectors.items() if score >= 0.5 * peak.score)),
            name=name,
            edges=edges,
            growing=bool(track.recent),
            file=track.band.file,
            picture=picture if fresh else None,
        )


def _within_reach(fragment: Fragment, line: int) -> bool:
    return line - fragment.box.end_line <= (DASH_PX["warp"] if fragment.line == "warp" else NEAR_PX)
