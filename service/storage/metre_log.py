"""A roll's measurements, metre by metre, as they are gathered from its bands."""

from weftscan.drivers.source import Scale
from weftscan.service.measuring.metre import Sample, summed_up
from weftscan.service.model import Metre, Progress


class MetreLog:
    """`metres` gathers those that are finished. A caller that has stored them may clear it."""

    def __init__(self, scale: Scale) -> None:
        self.metres: list[Metre] = []
        self.newest: Metre | None = None
        self._scale = scale
        self._start_m = 0
        self._samples: list[Sample] = []

    def add(self, progress: Progress, origin: int) -> None:
        """A band counts in the metre that holds its middle. `origin` is the source's line at the roll's start."""
        band = progress.band
        start_m = int(self._metres(band.first_line - origin + band.lines / 2))
        if start_m > self._start_m:
            if finished := self.unfinished(band.end_line - origin):
                self.metres += finished
            self.newest = finished[0] if finished else Metre(float(start_m - 1))
            self._start_m, self._samples = start_m, []
        if progress.reading and band.lines:
            self._samples.append((band, progress.reading))

    def unfinished(self, lines: int) -> list[Metre]:
        """The metre that is being gathered, if any of it was measured, in a roll of this length."""
        length_m = min(round(self._metres(lines) - self._start_m, 4), 1.0)
        return [summed_up(float(self._start_m), length_m, self._samples, self._scale)] if self._samples else []

    def _metres(self, lines: float) -> float:
        return lines * self._scale.mm_per_line / 1000
