"""Joins fragments into defects, in cloth order."""

from dataclasses import replace

from weftscan.service.detection.holes import NAME as HOLES
from weftscan.service.detection.opening_tracks import OpeningTracks
from weftscan.service.detection.shapes import plain_name
from weftscan.service.detection.track import Track
from weftscan.service.model import Band, Box, Defect, DefectKind, Findings, Fragment, Gap, Progress
from weftscan.service.styles.style import LEAST_THRESHOLD, Style, is_large_enough

NEAR_PX = 64  # fragments this close are one defect
DASH_PX = {"warp": 400, "weft": 640}  # and so are pieces of one yarn with this much between them
SLANT = 0.05  # by which a yarn may leave its axis
TOUCHING_PX = 16
LONGEST_COVER_LINES = 1536  # a patch with no weave that has not become a gap by then is too narrow ever to
PLAIN_SHARE = 0.7  # of the threshold; good cloth seldom gets this far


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


class Joiner:
    """One physical defect is one entry. The threshold is applied after joining, so a faint line keeps its length."""

    def __init__(self, style: Style, mid_roll: bool = False) -> None:
        """`mid_roll`: the first band follows cloth, so it cannot be the roll's head."""
        self._style = style
        self._threshold = 1 / style.sensitivity
        self._tracks: list[Track] = []
        self._openings = OpeningTracks(style.scale, mid_roll)
        self._count = 0
        self._band = Band(0, 0, 0, None)

    @property
    def undecided(self) -> bool:
        """Whether it holds something back until it has seen more cloth."""
        return self._openings.undecided or any(_may_begin_a_gap(t) and self._counts(t) for t in self._tracks)

    def add(self, band: Band, findings: Findings) -> Progress:
        self._band = band = replace(band, gaps=band.gaps + findings.gaps)
        absorbed = [number for fragment in findings.fragments for number in self._join(fragment)]
        for track in self._tracks:
            track.recent = [fragment for fragment in track.recent if _within_reach(fragment, band.end_line)]
        band = replace(band, gaps=band.gaps + self._beginnings_of(band.gaps))
        holes, joined_holes = self._openings.add(band, findings.openings)
        near = self._near_misses(holes)
        return Progress(band, self._pass_on(holes), (*absorbed, *joined_holes), near, findings.reading)

    def finish(self) -> Progress:
        for track in self._tracks:
            track.recent = []
        band, holes = replace(self._band, first_line=self._band.end_line, lines=0, gaps=()), self._openings.finish()
        near = self._near_misses(holes)
        return Progress(band, self._pass_on(holes), near=near)

    def _beginnings_of(self, gaps: tuple[Gap, ...]) -> tuple[Gap, ...]:
        """What seemed to be something on the cloth, and has gone on to become a gap, is part of that gap."""
        beginnings = []
        for gap in gaps:
            for track in [t for t in self._tracks if _may_begin_a_gap(t) and t.box.grown(NEAR_PX).overlaps(gap.box)]:
                self._tracks.remove(track)
                beginnings.append(replace(gap, box=replace(gap.box, line=track.box.line, lines=track.box.lines)))
        return tuple(beginnings)

    def _join(self, fragment: Fragment) -> list[int]:
        """Add a fragment; return the numbers of the defects that it makes part of an older one."""
        new = Track.of(fragment, self._band)
        linked = [
            track
            for track in self._tracks
            if any(_linked(fragment, other, min(self._threshold, 1)) for other in track.recent)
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

    def _pass_on(self, holes: list[Track]) -> tuple[Defect, ...]:
        waiting = [track for track in self._tracks if track.recent and _may_begin_a_gap(track)]
        tracks = [track for track in (*self._tracks, *holes) if track not in waiting]
        due = [track for track in tracks if (track.changed or not track.recent) and self._counts(track)]
        for track in tracks:
            track.changed = False
        self._tracks = [track for track in self._tracks if track.recent]
        return tuple(self._defect(track, DefectKind.HOLE if track in holes else None) for track in due)

    def _near_misses(self, holes: list[Track]) -> tuple[Defect, ...]:
        """The finished tracks that other settings could have listed."""
        return tuple(
            self._near_miss(track, DefectKind.HOLE if track in holes else None)
            for track in (*self._tracks, *holes)
            if not track.recent and track.score >= LEAST_THRESHOLD and not self._counts(track)
        )

    def _near_miss(self, track: Track, kind: DefectKind | None) -> Defect:
        edges = track.band.edges or (0, track.band.width_px)
        name = kind or plain_name(track.box, None, edges, self._style.scale)
        return Defect(0, track.box, track.peak.peak_x, track.peak.peak_line, track.score, (), name, edges)

    def _counts(self, track: Track) -> bool:
        large = is_large_enough(track.box, self._style.scale, self._style.least_mm, HOLES in track.detectors)
        return track.score >= self._threshold and large

    def _defect(self, track: Track, kind: DefectKind | None) -> Defect:
        if not track.number:
            self._count += 1
            track.number = self._count
        peak, picture = track.peak, track.picture()
        edges = track.band.edges or (0, track.band.width_px)
        shown = (picture.x, picture.line, picture.pixels.size) if picture else None
        fresh, track.shown = shown != track.shown, shown
        defect = Defect(
            number=track.number,
            box=track.box,
            peak_x=peak.peak_x,
            peak_line=peak.peak_line,
            score=track.score,
            detectors=tuple(sorted(name for name, score in track.detectors.items() if score >= 0.5 * peak.score)),
            name=kind or plain_name(track.box, picture, edges, self._style.scale),
            edges=edges,
            growing=bool(track.recent),
            file=track.band.file,
            picture=picture if fresh else None,
        )
        quiet = self._style.quiet_marks
        return quiet.judged(defect, picture, self._style.scale) if quiet else defect


def _may_begin_a_gap(track: Track) -> bool:
    return track.covered and not track.number and track.box.lines < LONGEST_COVER_LINES


def _within_reach(fragment: Fragment, line: int) -> bool:
    return line - fragment.box.end_line <= (DASH_PX["warp"] if fragment.line == "warp" else NEAR_PX)
