"""Every message between the keeper, acquisition and the workers."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from weftscan.drivers.source import Scale
from weftscan.service.ipc.wire import Codec
from weftscan.service.model import Amount, Band, Findings, Tile

# From a worker to acquisition


@dataclass(frozen=True)
class Hello:
    """Sent on connecting, after loading styles, and each idle second. Its fields are the same in every version."""

    version: str
    name: str
    styles: tuple[str, ...]
    shares_memory: bool = False


@dataclass(frozen=True, slots=True)
class Done:
    serial: int
    findings: Findings
    seconds: Amount


# From acquisition to a worker


@dataclass(frozen=True)
class Refused:
    """Its fields are the same in every version."""

    reason: str


@dataclass(frozen=True)
class Load:
    """The styles to hold from now on, by digest. One that the worker already has is sent empty."""

    styles: dict[str, bytes]


@dataclass(frozen=True, slots=True)
class Place:
    """Where a tile's pixels lie in the memory that local workers share."""

    offset: int
    lines: int
    width: int


@dataclass(frozen=True, slots=True)
class Job:
    serial: int
    style: str
    tile: Tile
    place: Place | None = None  # if it is set, the tile comes without its pixels


# From the keeper to acquisition


@dataclass(frozen=True)
class Go:
    """Start reading the source."""


@dataclass(frozen=True)
class Cut:
    """End the roll at the newest line and go on with this style; empty for none. It is answered by `RollStart`."""

    style: bytes
    line: int | None = None  # after a detected seam: go back to here, and cut the tiles again


@dataclass(frozen=True)
class Prepare:
    """Have the workers load a style that will be needed soon."""

    style: bytes


@dataclass(frozen=True)
class Died:
    worker: str


@dataclass(frozen=True)
class Stop:
    """Close the source and finish the tiles in hand. It is answered by `Finished`."""


# From acquisition to the keeper


@dataclass(frozen=True)
class Opened:
    scale: Scale
    width_px: int
    lines: int | None
    standstill: str = ""  # the one at which the cloth is shown to stand still; the results go on from there


@dataclass(frozen=True, slots=True, eq=False)
class Result:
    band: Band
    findings: Findings
    overview: NDArray[np.uint8] | None
    seconds: dict[str, float]  # by stage, apart from the detector's own


@dataclass(frozen=True)
class RollStart:
    """The results before this one belong to the old roll."""

    recording: str = ""  # the folder that takes the new roll's strips, if they are recorded
    line: int | None = None  # if acquisition went back: to where; the results from there on come again


@dataclass(frozen=True)
class Standing:
    """A later process that finds the cloth at this standstill goes on from the results before this one."""

    standstill: str


@dataclass(frozen=True)
class Finished:
    pixels: int
    first_arrived: float
    stopped: bool = False  # by an order, before the source had ended


@dataclass(frozen=True)
class Failed:
    reason: str


@dataclass(frozen=True)
class Health:
    """Sent a few times a second, whether or not cloth moves."""

    workers: tuple[str, ...] = ()  # that could take a tile now, or are working on one in time
    lost: tuple[str, ...] = ()  # given up on since the last report
    tiles: int = 0
    tile_bytes: int = 0
    results: int = 0
    oldest_s: float = 0.0  # how long the oldest tile has waited for its findings
    resent: int = 0  # since the last report
    dropped: tuple[tuple[str, int], ...] = ()  # messages since the last report, by reason
    cameras: tuple[dict[str, float], ...] = ()
    warnings: tuple[str, ...] = ()
    recorded: dict[str, int] = field(default_factory=dict)  # bytes, by outcome
    fault: str = ""  # why the cameras see nothing, so that their silence is not taken for a standstill


Marker = RollStart | Standing | Finished  # these keep their place among the results
FromWorker = Hello | Done
ToWorker = Refused | Load | Job
FromKeeper = Go | Cut | Prepare | Died | Stop
ToKeeper = Opened | Result | RollStart | Standing | Finished | Failed | Health

FROM_WORKER: Codec[FromWorker] = Codec(*FromWorker.__args__)
TO_WORKER: Codec[ToWorker] = Codec(*ToWorker.__args__)
FROM_KEEPER: Codec[FromKeeper] = Codec(*FromKeeper.__args__)
TO_KEEPER: Codec[ToKeeper] = Codec(*ToKeeper.__args__)
TILES: Codec[Tile] = Codec(Tile)
