"""What a simulated roll is to look like, and the `sim:` text that says so."""

from contextlib import suppress
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import parse_qsl

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from weftscan.drivers.calibration import MOST_CAMERA_PX, MOST_CAMERAS
from weftscan.errors import refusing
from weftscan.simulators.notation import Compound, Range

PREFIX = "sim:"
MM_PER_PX = 0.14

Fabric = Literal["plain", "twill", "glass", "box", "star", "dot"]
BACKGROUND_GREYS = {"white": 230, "saturated": 265, "grey": 62, "dark": 16, "textured": 66}
_Kind = Literal[
    "hole",
    "broken end",
    "stain",
    "missing pick",
    "thick bar",
    "slub",
    "cut edge",
    "double pick",
    "shading",
    "pilling",
    "thin bar",
    "netting",
]
KINDS: tuple[_Kind, ...] = get_args(_Kind)
_RarerKind = Literal["tear", "slit", "parted", "lint", "sticker", "crease"]  # planted only when named
_StripeFault = Literal["missing stripe", "extra stripe", "wide stripe"]
_PrintFault = Literal["missing print", "smear", "misplaced motif"]
STRIPE_FAULTS: tuple[_StripeFault, ...] = get_args(_StripeFault)
PRINT_FAULTS: tuple[_PrintFault, ...] = get_args(_PrintFault)
_SPACED = BeforeValidator(lambda name: str(name).replace("-", " ").replace("_", " "))
Kind = Annotated[Literal[_Kind, _RarerKind, _StripeFault, _PrintFault], _SPACED]
USUAL_REPEATS_MM = {"stripe": (40, 40), "weft stripe": (40, 40), "check": (50, 50), "print": (320, 640)}


class PatternSpec(Compound):
    """Stripes, a check or a print, by the size of the repeat."""

    FORM = "KIND[,ACROSS_MM[,ALONG_MM]]"
    IN_ORDER = ("kind", "across_mm", "along_mm")

    kind: Annotated[Literal["stripe", "weft stripe", "check", "print"], _SPACED]
    across_mm: float | None = Field(default=None, ge=4, le=4000)
    along_mm: float | None = Field(default=None, ge=4, le=2000)
    contrast: float = Field(default=2.2, ge=1, le=12)  # the lightest part's grey over the darkest's
    ground: Literal["light", "dark"] = "light"
    soft: float = Field(default=0, ge=0, le=10)  # the blur of its outlines, in mm
    drop: float = Field(default=0, ge=0, lt=1)  # the share of a repeat by which the next one across lies further on
    cover: float = Field(default=1, ge=0.01, le=5)  # how many motifs a print has
    design: int = Field(default=0, ge=0)  # which motifs

    @property
    def repeat_mm(self) -> tuple[float, float]:
        across, along = USUAL_REPEATS_MM[self.kind]
        return self.across_mm or across, self.along_mm or self.across_mm or along

    @model_validator(mode="after")
    def _only_a_print_has_motifs(self) -> Self:
        if self.kind != "print" and (self.drop, self.cover, self.design) != (0, 1, 0):
            raise ValueError(f"a {self.kind} takes no drop, cover or design")
        return self


class Plant(Compound):
    """One chosen defect, by its centre. Its size is its longer side, or that along if it spans the cloth."""

    FORM = "CLASS@POSITION_M,ACROSS_MM[,SIZE_MM]"
    LEAD, IN_ORDER = "kind", ("position_m", "across_mm", "size_mm")

    kind: Kind
    position_m: float = Field(ge=0)
    across_mm: float = Field(ge=0)
    size_mm: float | None = Field(default=None, ge=0.5, le=100_000)
    width: float | None = Field(default=None, ge=0.2, le=2000)  # its other side, in mm
    angle: float | None = Field(default=None, ge=-180, le=180)  # degrees, clockwise in the picture
    strength: float = Field(default=1, gt=0, le=1)  # the share of its full contrast


class TornEdge(Compound):
    FORM = "SIDE@POSITION_M,DEPTH_MM[,OVER_M]"
    LEAD, IN_ORDER = "side", ("position_m", "depth_mm", "over_m")

    side: Literal["left", "right"]
    position_m: float = Field(ge=0)
    depth_mm: float = Field(ge=1)
    over_m: float = Field(default=0, ge=0, le=10_000)


class ClothEnd(Compound):
    """The head or the tail, by its middle. The slant is how much later it meets the right edge than the left."""

    FORM = "POSITION_M[,SLANT_MM]"
    IN_ORDER = ("position_m", "slant_mm")

    position_m: float = Field(ge=0)
    slant_mm: float = Field(default=0, ge=-10_000, le=10_000)


class Blind(Compound):
    FORM = "KIND@FROM_M..TO_M[,FROM_MM..TO_MM]"
    LEAD, IN_ORDER = "kind", ("along_m", "across_mm")

    kind: Literal["dark", "glare", "smear", "blank"]
    along_m: Range
    across_mm: Range = (0, None)
    grey: float | None = Field(default=None, ge=0, le=1000)  # stray light
    sigma: float | None = Field(default=None, ge=0.5, le=30)  # of a smear, in pixels

    @model_validator(mode="after")
    def _takes_its_own_option(self) -> Self:
        other = "grey" if self.kind == "smear" else "sigma"
        if getattr(self, other) is not None:
            raise ValueError(f"{self.kind} takes no {other}")
        return self


class Shade(Compound):
    FORM = "KIND@PERCENT[,FROM_M..TO_M]"
    LEAD, IN_ORDER = "kind", ("percent", "along_m")

    kind: Literal["band", "along", "across", "barre", "lamp", "fade"]
    percent: float = Field(ge=-90, le=100)
    along_m: Range = (0, None)


def _background(given: Any) -> Any:
    if isinstance(given, str) and given in BACKGROUND_GREYS:
        return given
    with suppress(TypeError, ValueError):
        if 0 <= float(given) <= 255:
            return float(given)
    raise ValueError(f"should be {', '.join(BACKGROUND_GREYS)} or a grey from 0 to 255")


class RollSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    fabric: Fabric = "twill"
    pattern: PatternSpec | None = None
    length_m: float = Field(default=5, ge=0.03, le=10_000)
    defects: int = Field(default=0, ge=0, le=100_000)
    seed: int = Field(default=0, ge=0)
    classes: tuple[Kind, ...] = Field(default=KINDS, min_length=1)
    plant: tuple[Plant, ...] = ()
    running_end: float | None = Field(default=None, ge=0)
    seam_m: tuple[Annotated[float, Field(gt=0)], ...] = ()
    repeat_m: float | None = Field(default=None, ge=0.05)
    nuisance: float = Field(default=1, ge=0, le=2)
    brightness: float = Field(default=1, ge=0.1, le=2)
    stretch: float = Field(default=1, ge=0.8, le=1.25)
    skew: float = Field(default=0, ge=-10, le=10)
    bow: float = Field(default=0, ge=-4, le=4)
    shade: tuple[Shade, ...] = Field(default=(), max_length=100)
    width_mm: float | None = Field(default=None, ge=50)
    torn_edge: tuple[TornEdge, ...] = ()
    head: ClothEnd | None = None
    tail: ClothEnd | None = None
    background: Annotated[str | float, BeforeValidator(_background)] = "white"
    blind: tuple[Blind, ...] = Field(default=(), max_length=100)
    mm_per_line: float = Field(default=MM_PER_PX, ge=0.07, le=0.42)
    smear: float = Field(default=0, ge=0, le=1)
    cameras: int = Field(default=3, ge=1, le=MOST_CAMERAS)
    camera_px: int = Field(default=4096, ge=512, le=MOST_CAMERA_PX)

    @property
    def background_grey(self) -> float:
        return BACKGROUND_GREYS[self.background] if isinstance(self.background, str) else self.background

    @model_validator(mode="after")
    def _outline_lies_on_the_roll(self) -> Self:
        places = [("head", self.head), ("tail", self.tail), *(("torn_edge", edge) for edge in self.torn_edge)]
        for name, place in places:
            if place and place.position_m >= self.length_m:
                raise ValueError(f"{name}: {place.position_m:g} m is beyond the roll's {self.length_m:g} m")
        if self.head and self.tail and self.tail.position_m <= self.head.position_m:
            raise ValueError("tail: must come after the head")
        return self

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `sim:twill?length_m=100&defects=0&seed=3`."""
        fabric, _, query = text.removeprefix(PREFIX).partition("?")
        settings: dict[str, Any] = {"fabric": fabric}
        with refusing(text):
            for key, value in parse_qsl(query, keep_blank_values=True):
                if key in ("plant", "torn_edge", "blind", "shade"):
                    settings.setdefault(key, []).append(value)
                else:
                    settings[key] = value.split(",") if key in ("classes", "seam_m") else value
            return cls.model_validate(settings)
