"""What a detector is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from weftscan.service.detection.area import Area, Mask, Response
from weftscan.service.styles.style import State


@dataclass(frozen=True)
class Channel:
    """One map that a detector gives, with the few numbers about it that hold for all cloth."""

    name: str
    # A new lot differs from the teaching cloth more than that differs from itself, and the more so the more cloth a
    # channel averages over. So a threshold is at least this multiple of the median window's greatest response.
    # Bright channels get more, because lint is bright and a hole is far beyond either.
    least_multiple: float
    # And at least this share of the grey, for the channels that lamps, tension and creases move on any cloth.
    least_share: float = 0.0
    overhang: tuple[int, int] = (0, 0)  # cells, along and across, by which its response outgrows a defect
    evidence: float = 0.0  # independent samples in one cell; they add up along a faint line
    follows_yarn: bool = False  # it traces a faint line right up to the knot that starts it
    polarity: int = 0  # of a channel for blobs, whose filter rings with the opposite sign round each one
    wide: bool = False  # a defect would raise its local level, so it borrows the level of spots
    drift: bool = False  # it compares with earlier cloth and has no local level
    compact: bool = False  # a few strong marks of it count even on cloth that is not the style
    style_cue: Literal["", "grain", "pattern", "structure"] = ""  # what its level tells of whether cloth is the style

    @property
    def blunt(self) -> bool:
        return max(self.overhang) > 1


@dataclass(frozen=True, eq=False)
class TeachingCloth:
    blocks: list[Area]  # equal pieces from all over it
    flaws: list[Mask]  # for each block, the cells that seem to hold a defect
    repeat_px: tuple[float | None, float | None]  # across, along


class Detector(ABC):
    """Learns a state from good cloth, and then says how much any cloth departs from it. It keeps nothing itself.

    Thresholds, joining, pictures and storing the state are done for it. `registry.DETECTORS` lists those that run.
    """

    name: str
    channels: tuple[Channel, ...]
    # The most and the least by which its thresholds are raised; the less, the more it finds that others miss.
    margins: tuple[float, float] = (1.0, 1.0)
    sees_patterns = False  # so it is trusted where the detectors with no margin see little

    @abstractmethod
    def fit(self, cloth: TeachingCloth) -> State: ...

    @abstractmethod
    def respond(self, area: Area, state: State) -> Iterable[Response]:
        """A map for each of its channels, or for those that have room in this area."""
