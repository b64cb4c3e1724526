"""What a detector is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from weftscan.service.detection.area import Area, Mask, Response
from weftscan.service.styles.style import State

BROAD_PX = 32


@dataclass(frozen=True)
class Channel:
    """One map that a detector gives, and what kind of mark it answers to."""

    name: str
    size_px: float = 0.0  # of that mark, which decides the least contrast that a person sees
    # The channel's response to a mark of just that contrast, as a multiple of it. With a size, responses are shares
    # of the grey. With none, they are changes of the weave, which show the better the more contrast the weave has.
    response: float = 1.0
    allowance: float = 1.0  # by which its tail is widened, since a new lot differs more than one lot does from itself
    lies: Literal["", "warp", "weft"] = ""  # along which yarn it averages
    spreads: bool = True  # its response is wider than a mark, so boxes are drawn in
    style_cue: Literal["", "grain", "pattern", "structure"] = ""  # what its level tells of whether cloth is the style

    @property
    def broad(self) -> bool:
        """It answers to marks that are too large to be the cloth's own specks or slubs."""
        return self.size_px >= BROAD_PX

    @property
    def sharp(self) -> bool:
        """It answers to the grey of marks that are finer than that."""
        return 0 < self.size_px < BROAD_PX


@dataclass(frozen=True, eq=False)
class TeachingCloth:
    blocks: list[Area]  # equal pieces from all over it
    flaws: list[Mask]  # for each block, the cells that seem to hold a defect
    repeat_px: tuple[float | None, float | None]  # across, along
    pitch_px: int  # from one pick to the next


class Detector(ABC):
    """Learns a state from good cloth, and then says how much any cloth departs from it. It keeps nothing itself.

    Thresholds, joining, pictures and storing the state are done for it. `registry.DETECTORS` lists those that run.
    """

    name: str
    channels: tuple[Channel, ...]

    @abstractmethod
    def fit(self, cloth: TeachingCloth) -> State: ...

    @abstractmethod
    def respond(self, area: Area, state: State) -> Iterable[Response]:
        """A map for each of its channels, or for those that have room in this area."""
