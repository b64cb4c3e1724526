"""What the stages hand to each other. Positions are web columns and encoder lines.

strips -> Tiler -> Tile -> TileInspector -> Findings -> Joiner -> Progress -> the roll's record
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from weftscan.drivers.source import Surface

OVERVIEW_PX = 32  # the side of the cloth that one pixel of an overview stands for
LANES = 5  # along the cloth, in which barré is looked for

# The bounds are checked on what arrives from another process, so that it is safe to add up and to store.
Position = Annotated[int, Meta(gt=-(1 << 61), lt=1 << 61)]
Amount = Annotated[float, Meta(ge=0, le=1e9)]


class GapCause(StrEnum):
    """Why the service left cloth uninspected. Lines that a camera lost have a `LossCause`."""

    NO_LIGHT = "no light"
    TOO_LITTLE_LIGHT = "too little light"
    TOO_MUCH_LIGHT = "too much light"
    SATURATED = "saturated"
    BLURRED = "blurred"
    OTHER_CLOTH = "not the style"
    PATTERN_LOST = "pattern lost"
    TOO_NARROW = "cloth too narrow"
    OUT_OF_VIEW = "cloth out of view"
    BETWEEN_CAMERAS = "between cameras"
    CLOTH_NOT_FOUND = "cloth not found"
    LINES_MISSING = "lines missing"
    NOT_STORED = "not stored"
    OVERLOAD = "overload"
    INSPECTION_FAILED = "inspection failed"
    NO_STYLE = "no style"
    RESTART = "acquisition restarted"
    SHUTDOWN = "service stopped"
    ENCODER = "encoder fault"


class DefectKind(StrEnum):
    """A defect's plain name. A classifier or a person may give it any other class."""

    HOLE = "hole"
    WARP_LINE = "warp line"
    WEFT_LINE = "weft line"
    SPOT = "spot"
    STAIN = "stain"
    SEAM = "seam"  # the sewn join of two pieces of cloth


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Whom a roll is for, and where it was woven."""

    order: str = ""
    customer: str = ""
    loom: str = ""
    shift: str = ""

    def origin(self) -> dict[str, str]:
        """Just these, of a subclass too."""
        return {key: getattr(self, key) for key in ORIGIN}


ORIGIN = tuple(each.name for each in fields(Origin))


@dataclass(frozen=True, slots=True)
class Box:
    x: Position
    line: Position
    width: int
    lines: int

    @property
    def end_x(self) -> int:
        return self.x + self.width

    @property
    def end_line(self) -> int:
        return self.line + self.lines

    def grown(self, by: int) -> Box:
        return Box(self.x - by, self.line - by, self.width + 2 * by, self.lines + 2 * by)

    def overlaps(self, other: Box) -> bool:
        return (
            self.x < other.end_x and other.x < self.end_x and self.line < other.end_line and other.line < self.end_line
        )

    def union(self, other: Box) -> Box:
        x, line = min(self.x, other.x), min(self.line, other.line)
        return Box(x, line, max(self.end_x, other.end_x) - x, max(self.end_line, other.end_line) - line)


@dataclass(frozen=True, slots=True)
class Gap:
    """Cloth that was not inspected."""

    box: Box
    cause: str  # a GapCause or a LossCause
    length_known: bool = True


@dataclass(frozen=True, eq=False)
class Pattern:
    """A large repeat: stripes, a check or a print. A place in it is (across, along), in pixels."""

    # One repeat at half size, with a margin of its neighbours. Tone t is the grey exp(darkest + t * tone_step).
    tones: NDArray[np.uint8]
    darkest: float
    tone_step: float
    # Two shifts that leave it as it is: the first is more across, the second more along.
    shifts: tuple[tuple[float, float], tuple[float, float]]
    # For each: it is a "repeat"; or "stripes" run that way, so any length would do; or there is "none" across the
    # cloth, and the shift is wider than the view.
    kinds: tuple[str, str]
    # The rest is measured on the logarithms of cells' greys.
    noise: float  # the variance that the weave gives a block
    structure: float  # and that an outline gives it
    blurred: bool = False  # it lies on a small woven pattern, so it is followed, and `noise` measured, through a blur


@dataclass(frozen=True, slots=True, eq=False)
class Placement:
    """Where a tile lies in its style's pattern."""

    offsets: NDArray[np.float32]  # (rows, columns, 2): the place of each block's middle, less its place in the tile
    contrast: float = 1.0  # the power to which this lot raises the taught greys
    jumps: tuple[Box, ...] = ()  # where the pattern is out of step with itself, in the tile's own pixels


@dataclass(frozen=True, slots=True)
class TaughtShade:
    """The greys that a roll's shade is measured against."""

    thirds: tuple[float, float, float]  # of the cloth, from the left
    backgrounds: tuple[float | None, float | None]  # beside each edge, where it can stand for the lamp
    own_bars: float | None  # see `bar_contrast`; None if barré cannot be told on this cloth
    calibrated: bool


@dataclass(frozen=True, slots=True)
class Yarns:
    """Where a style's weave shows in the spectrum; see `kernels.yarns`."""

    across: float  # the crossing's frequency, in cycles a pixel
    along: float
    repeat: int  # in yarns
    companion: int  # the multiple of the crossing whose peak gives the picks' slope; 0 if none is resolved


@dataclass(frozen=True, slots=True)
class Look:
    """What acquisition knows of a style: how its cloth and the view looked when it was taught.

    The defaults are those of a style of format 1, which knows only the first four.
    """

    grey: float
    detail: float  # see `measure_cells`; as a share of the grey
    width_px: int = 0  # of the camera that has the bad columns
    bad_columns: tuple[int, ...] = ()
    view_px: int = 0
    coarse_detail: float = 0.0  # the same measure, taken on the cells' greys
    lights: tuple[float, ...] = (1.0,)  # from the left of the view to its right, as shares of `grey`
    details: tuple[float, ...] = (1.0,)  # likewise; a lens is sharpest in its middle
    light_range: tuple[float, float] = (1.0, 1.0)  # within which nearly all blocks kept, as shares of `lights`
    least_detail: float = 0.4  # that nearly all blocks kept, as a share of `details`
    background: Surface | None = None
    insets_px: tuple[int, int] = (0, 0)  # from each side of the view to the cloth; 0 where no edge was in view
    cloth_px: int = 0  # its width; 0 if that is not known
    shade: TaughtShade | None = None
    pattern: Pattern | None = None  # with one, `grey` and `lights` are those of the cloth with it divided out

    def fits(self, view_px: int) -> bool:
        """Whether this is the view that it was taught in, and not a part of it or another camera's."""
        return abs(view_px - self.view_px) <= 0.1 * self.view_px


def width_tolerance_px(cloth_px: float, mm_per_px: float) -> float:
    """By how much cloth may be narrower than it was, from tension alone."""
    return max(0.01 * cloth_px, 5 / mm_per_px)


@dataclass(frozen=True, slots=True)
class Band:
    """The lines that one tile owns, across the whole web. Bands follow each other without holes."""

    first_line: int
    lines: int
    width_px: int
    edges: tuple[int, int] | None  # the cloth's first column and the one past its last; None if none was seen
    gaps: tuple[Gap, ...] = ()  # no edges and no gaps means "no cloth"
    arrived: float = 0.0  # when the strip that holds `first_line` came, on the monotonic clock
    file: str = ""
    selvedges: tuple[int, int] = (0, 0)  # px beside each edge that only the hole detector sees; 0 if it is out of view
    whole: bool = True  # False where the cloth begins at a slant, and is not yet there across its width

    @property
    def end_line(self) -> int:
        return self.first_line + self.lines


@dataclass(frozen=True, slots=True, eq=False)
class Tile:
    """A band's shaded pixels with a halo of real cloth before and after. Never changed once made."""

    band: Band
    pixels: NDArray[np.uint8]  # (above + band.lines + below, band.width_px)
    above: int
    usable: NDArray[np.uint8]  # 1 for each cell of `pixels` that is cloth to inspect
    overview: NDArray[np.uint8]  # the band's own lines, shrunk by OVERVIEW_PX
    background: tuple[Surface, Surface] | None = None  # at the left and at the right edge, if it is unlike the cloth
    covered: tuple[Box, ...] = ()  # patches that show neither weave nor background, and are too small to be gaps
    missing: tuple[Box, ...] = ()  # the parts that no camera supplied
    barred: bool = False  # a seam or a heavy bar crosses it
    weave: float = 0.0  # the least detail, as a share of the grey, that this cloth has in any good part
    camera_borders: tuple[int, ...] = ()  # the columns at which one camera takes over from another
    calibrated: bool = False  # see `Calibration.calibrated`
    # The grey of `pixels`, shrunk by OVERVIEW_PX, as a log ratio to the cloth before. 0 where unknown.
    drift: NDArray[np.float32] = field(default_factory=lambda: np.empty((0, 0), np.float32))
    placement: Placement | None = None  # None on plain cloth, and where the pattern is lost
    outlines: NDArray[np.uint8] | None = None  # 1 for each cell near an outline of a pattern that was divided out


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    x: Position
    line: Position
    pixels: NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Fragment:
    """A patch of one tile that stands out, perhaps too faintly to count alone."""

    box: Box
    peak_x: Position
    peak_line: Position
    score: Amount
    detectors: tuple[str, ...]
    line: str = ""  # "warp" or "weft" if it is long that way
    picture: Picture | None = None
    covered: bool = False  # no weave shows in it, so it may be where a gap begins


@dataclass(frozen=True, slots=True, eq=False)
class Reading:
    """What was measured in one tile."""

    # For each patch: its place as a share of the cloth's width, the picks' slope in lines a pixel, picks a line and
    # ends a pixel. What it does not show is NaN.
    patches: NDArray[np.float32]
    width_px: Amount | None = None  # if both edges are in view
    greys: tuple[Amount | None, ...] = (None, None, None)  # of the thirds, as shares of what was taught
    lamps: tuple[Amount | None, ...] = (None, None)  # the background at the left and the right, likewise
    calibrated: bool = False  # both now and in teaching
    bar_rows: NDArray[np.float32] | None = None  # (LANES, cells); see `Tone.bar_rows`
    own_bars: Amount = 0.0  # the style's

    def __post_init__(self) -> None:
        lanes_fit = self.bar_rows is None or self.bar_rows.shape[:-1] == (LANES,)
        if self.patches.shape[1:] != (4,) or (len(self.greys), len(self.lamps)) != (3, 2) or not lanes_fit:
            raise ValueError("a reading of another shape")


@dataclass(frozen=True, slots=True)
class Metre:
    """What was measured in one metre of a roll. A value that could not be measured is None."""

    start_m: float
    length_m: float = 1.0  # less at the end of a roll or a piece
    width_mm: float | None = None
    shade: tuple[float, float, float] | None = None  # the grey of each third, as a share of what was taught there
    lamp: float | None = None  # the light, likewise, by the background. If it is known, `shade` is free of it
    shade_graded: bool = False  # the cameras are calibrated, and enough cloth was seen to judge shade and barré by
    barre_percent: float | None = None  # by how much light and dark bars across the cloth differ
    skew_percent: float | None = None  # how much further along a pick's right end lies than its left, of the width
    bow_percent: float | None = None  # and its middle than the line between its ends
    picks_per_cm: float | None = None
    ends_per_cm: float | None = None

    @property
    def end_m(self) -> float:
        return self.start_m + self.length_m

    @property
    def mean_shade(self) -> float | None:
        return sum(self.shade) / 3 if self.shade else None

    @property
    def side_to_side_percent(self) -> float | None:
        """By how much the lightest and the darkest third differ."""
        return 100 * (max(self.shade) - min(self.shade)) / mean if self.shade and (mean := self.mean_shade) else None


@dataclass(frozen=True, slots=True)
class Findings:
    """A worker's answer for one tile."""

    fragments: tuple[Fragment, ...] = ()
    gaps: tuple[Gap, ...] = ()
    seconds: dict[str, Amount] = field(default_factory=dict)  # by stage
    openings: tuple[Fragment, ...] = ()  # where the background shows
    reading: Reading | None = field(default=None, compare=False)

    @classmethod
    def unseen(cls, band: Band, cause: GapCause) -> Findings:
        """For a band whose cloth no detector saw."""
        left, right = band.edges or (0, band.width_px)
        return cls(gaps=(Gap(Box(left, band.first_line, right - left, band.lines), cause),))


@dataclass(frozen=True, slots=True)
class Defect:
    """One physical defect. While it grows it is passed on again under the same number."""

    number: int  # counts up from 1 for each joiner
    box: Box
    peak_x: int
    peak_line: int
    score: float  # 1.0 at the style's default threshold
    detectors: tuple[str, ...]
    name: str  # a DefectKind
    edges: tuple[int, int]  # the cloth's, at the peak
    growing: bool = False
    file: str = ""
    picture: Picture | None = None  # None if it has not changed since the defect was last passed on
    harmless: bool = False  # it is like marks that were dismissed in review


@dataclass(frozen=True, slots=True)
class Progress:
    """What one more band adds to a roll."""

    band: Band  # with all its gaps, whichever stage found them
    defects: tuple[Defect, ...] = ()  # new or changed
    absorbed: tuple[int, ...] = ()  # numbers of earlier defects that turned out to be part of another
    near: tuple[Defect, ...] = ()  # finished, and too faint or too small to count; with no number and no picture
    reading: Reading | None = field(default=None, compare=False)

    def update[Kept](self, kept: dict[int, Kept], keep: Callable[[Defect], Kept | None]) -> None:
        """Bring what is kept of each defect, by its number, up to date. Where `keep` gives None, nothing is kept."""
        for defect in self.defects:
            if (value := keep(defect)) is None:
                kept.pop(defect.number, None)
            else:
                kept[defect.number] = value
        for number in self.absorbed:
            kept.pop(number, None)
