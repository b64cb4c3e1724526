"""What a simulated roll is to look like, and the `sim:` text that says so."""

from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import parse_qsl

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from weftscan.drivers.calibration import MOST_CAMERA_PX, MOST_CAMERAS
from weftscan.errors import refusing

PREFIX = "sim:"
MM_PER_PX = 0.14

Fabric = Literal["plain", "twill", "glass", "box", "star", "dot"]
Background = Literal["white", "grey", "dark", "textured"]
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
Kind = Annotated[_Kind, BeforeValidator(lambda name: str(name).replace("-", " ").replace("_", " "))]


class Plant(BaseModel):
    """One chosen defect, by its centre. Its size is its longer side."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    kind: Kind
    position_m: float = Field(ge=0)
    across_mm: float = Field(ge=0)
    size_mm: float | None = Field(default=None, ge=0.5, le=100_000)


def _plant(text: Any) -> Any:
    """`hole@0.5,300,5` as the fields of a Plant."""
    if not isinstance(text, str):
        return text
    kind, _, place = text.partition("@")
    return {"kind": kind, **dict(zip(("position_m", "across_mm", "size_mm"), place.split(",", 2), strict=False))}


class RollSpec(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    fabric: Fabric = "twill"
    length_m: float = Field(default=5, ge=0.03, le=10_000)
    defects: int = Field(default=0, ge=0, le=100_000)
    seed: int = Field(default=0, ge=0)
    classes: tuple[Kind, ...] = Field(default=KINDS, min_length=1)
    plant: tuple[Annotated[Plant, BeforeValidator(_plant)], ...] = ()
    running_end: float | None = Field(default=None, ge=0)
    seam_m: tuple[Annotated[float, Field(gt=0)], ...] = ()
    repeat_m: float | None = Field(default=None, ge=0.05)
    brightness: float = Field(default=1, ge=0.1, le=2)
    stretch: float = Field(default=1, ge=0.8, le=1.25)
    width_mm: float | None = Field(default=None, ge=50)
    background: Background = "white"
    mm_per_line: float = Field(default=MM_PER_PX, ge=0.07, le=0.42)
    smear: float = Field(default=0, ge=0, le=1)
    cameras: int = Field(default=3, ge=1, le=MOST_CAMERAS)
    camera_px: int = Field(default=4096, ge=512, le=MOST_CAMERA_PX)

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `sim:twill?length_m=100&defects=0&seed=3`."""
        fabric, _, query = text.removeprefix(PREFIX).partition("?")
        settings: dict[str, Any] = {"fabric": fabric}
        with refusing(text):
            for key, value in parse_qsl(query, keep_blank_values=True):
                if key == "plant":
                    settings.setdefault(key, []).append(value)
                else:
                    settings[key] = value.split(",") if key in ("classes", "seam_m") else value
            return cls.model_validate(settings)
