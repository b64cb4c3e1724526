"""A possible defect, as its fragments are gathered."""

from dataclasses import dataclass, field, replace

import numpy as np

from weftscan.service.model import Band, Box, Fragment, Picture

PICTURE_MARGIN_LINES = 64


@dataclass(eq=False)
class Track:
    """A possible defect that later fragments may still add to."""

    box: Box
    peak: Fragment
    band: Band  # the peak's
    detectors: dict[str, float]
    recent: list[Fragment]
    beside: list[Picture] = field(default_factory=list)  # pictures from the tiles next to the peak's
    covered: bool = False  # some of it shows no weave
    number: int = 0  # 0 until it has been passed on
    changed: bool = True
    shown: tuple[int, int, int] | None = None  # what the last picture passed on was of

    @classmethod
    def of(cls, fragment: Fragment, band: Band) -> Track:
        detectors = dict.fromkeys(fragment.detectors, fragment.score)
        bare = replace(fragment, picture=None)
        return cls(fragment.box, fragment, band, detectors, [bare], covered=fragment.covered)

    @property
    def score(self) -> float:
        return self.peak.score

    def absorb(self, other: Track) -> None:
        pictures = [*self.beside, *other.beside, *(p for p in (self.peak.picture, other.peak.picture) if p)]
        if other.peak.score > self.peak.score:
            self.peak, self.band = other.peak, other.band
        self.box = self.box.union(other.box)
        for name, score in other.detectors.items():
            self.detectors[name] = max(score, self.detectors.get(name, 0))
        self.recent += other.recent
        own, x = self.peak.picture, self.peak.peak_x
        self.beside = [p for p in pictures if own and _adjoins(own, p) and p.x + 32 < x < p.x + p.pixels.shape[1] - 32]
        self.covered |= other.covered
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
        # The stitches of a seam outshine its layers, so its box may hold little else.
        margin = PICTURE_MARGIN_LINES * (3 if self.peak.line == "weft" else 1)
        top = max(self.box.line - margin, first)
        return Picture(left, top, canvas[top - first : self.box.end_line + margin - first])


def _adjoins(a: Picture, b: Picture) -> bool:
    return a.line != b.line and max(a.line, b.line) < min(a.line + len(a.pixels), b.line + len(b.pixels))
