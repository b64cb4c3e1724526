"""A style: what good cloth of one kind looks like, and where its versions are kept."""

import io
import json
import zipfile
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from urllib.parse import quote, unquote

import numpy as np
from numpy.typing import NDArray

from drivers.camera import Scale
from drivers.errors import InputError
from drivers.files import write_atomically
from service.inspection.catalogue import CHANNELS
from service.model import Look

FORMAT = 1
DETECTOR_VERSION = 1  # raise it when a change to a channel makes taught numbers wrong
HOLE_THAT_MUST_BE_SEEN_MM = 5.0
LEAST_THRESHOLD = 0.5  # workers return nothing fainter on its own
LONGEST_NAME_BYTES = 80


@dataclass(frozen=True, eq=False)
class Texture:
    """What the detectors learn of the weave."""

    repeat_px: tuple[float | None, float | None]  # across, along
    unit_px: tuple[int, int]  # across, along
    pitch_px: int  # from pick to pick
    slant: float
    whitening: dict[str, NDArray[np.float32]]  # by channel: from features to distances


@dataclass(frozen=True)
class Tail:
    """One channel on good cloth."""

    level: float  # its usual local level
    zero: float  # the response, over the local level, that scores 0
    one: float  # and that scores 1
    faintest: float  # the least score that good cloth seldom reaches: a defect is followed down to it
    rims: tuple[float, ...]  # what the outermost rows are multiplied by, then the outermost columns

    @cached_property
    def rim_shares(self) -> NDArray[np.float32]:
        return np.array(self.rims, np.float32).reshape(2, -1)


@dataclass(frozen=True, eq=False)
class Style:
    name: str
    scale: Scale
    look: Look
    texture: Texture
    tails: dict[str, Tail]
    taught_m2: float  # the cloth that the thresholds were fitted on
    false_per_100m: float
    sample: NDArray[np.uint8]  # (pieces, lines, width) of teaching cloth, to refit from
    trial: dict[str, dict[str, float]] = field(default_factory=dict)  # scores of planted flaws, by kind and mm
    margins: dict[str, float] = field(default_factory=dict)  # by detector; its scores are divided by this
    version: int = 0
    sensitivity: float = 1.0
    least_mm: float = 0.0
    classifier: str | None = None

    def __post_init__(self) -> None:
        if not 0 < self.sensitivity <= 1 / LEAST_THRESHOLD:
            raise InputError(f"sensitivity {self.sensitivity}: it must be above 0 and at most {1 / LEAST_THRESHOLD:g}")
        if not 0 <= self.least_mm <= HOLE_THAT_MUST_BE_SEEN_MM * 10:
            raise InputError(f"least size {self.least_mm}: it must be from 0 to {HOLE_THAT_MUST_BE_SEEN_MM * 10:g} mm")

    @property
    def smallest_mm(self) -> dict[str, float | None]:
        """The smallest hole, line and stain from which on all sizes are listed at these settings."""
        smallest: dict[str, float | None] = dict.fromkeys(self.trial)
        for kind, scores in self.trial.items():
            for size in sorted(scores, key=float, reverse=True):
                if scores[size] * self.sensitivity < 1 or (kind != "line" and float(size) < self.least_mm):
                    break
                smallest[kind] = float(size)
        return smallest

    @property
    def can_pass(self) -> bool:
        hole = self.smallest_mm.get("hole")
        return hole is not None and hole <= HOLE_THAT_MUST_BE_SEEN_MM

    def at_threshold(self, threshold: float | None) -> "Style":
        if threshold is None:
            return self
        if not LEAST_THRESHOLD <= threshold < float("inf"):
            raise InputError(f"threshold {threshold}: it must be a number of {LEAST_THRESHOLD} or more")
        return replace(self, sensitivity=1 / threshold)

    def check_scale(self, scale: Scale, cloth: str = "this cloth", assumed: bool = False) -> None:
        if not self.scale.matches(scale):
            remedy = "that is assumed; --mm-per-px sets it" if assumed else "teach it again at this scale"
            raise InputError(
                f"style {self.name!r} was taught at a scale of {self.scale.mm_per_px:.4g} x "
                f"{self.scale.mm_per_line:.4g} mm a pixel, but {cloth} is at {scale.mm_per_px:.4g} x "
                f"{scale.mm_per_line:.4g}: {remedy}"
            )

    def to_bytes(self) -> bytes:
        facts = asdict(self)
        facts |= {"format": FORMAT, "detector_version": DETECTOR_VERSION}
        arrays = facts["texture"].pop("whitening")
        arrays["sample"] = facts.pop("sample")
        file = io.BytesIO()
        np.savez(file, facts=np.frombuffer(json.dumps(facts).encode(), np.uint8), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, origin: str = "style") -> "Style":
        try:
            with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
                facts = json.loads(arrays["facts"].tobytes(), object_hook=_with_tuples)
                if (facts.pop("format"), facts.pop("detector_version")) != (FORMAT, DETECTOR_VERSION):
                    raise InputError(f"{origin}: it was saved by a newer weftscan")
                parts = {
                    "scale": Scale(**facts["scale"]),
                    "look": Look(**facts["look"]),
                    "texture": Texture(
                        **facts["texture"], whitening={name: arrays[name] for name in CHANNELS if name in arrays}
                    ),
                    "tails": {name: Tail(**tail) for name, tail in facts["tails"].items()},
                    "sample": arrays["sample"],
                }
                return cls(**facts | parts)
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{origin}: the file is damaged or is no style") from error


def _with_tuples(fields: dict[str, object]) -> dict[str, object]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}


def check_name(name: str) -> None:
    if not name.strip() or not name.isprintable() or len(name.encode()) > LONGEST_NAME_BYTES:
        raise InputError(f"style {name[:100]!r}: a name is printable text of 1 to {LONGEST_NAME_BYTES} bytes")


class Styles:
    """The styles in a data folder: `styles/NAME/VERSION.npz`. A saved version never changes."""

    def __init__(self, data: Path) -> None:
        self._root = data / "styles"

    def names(self) -> list[str]:
        return sorted({unquote(path.parent.name) for path in self._root.glob("*/[0-9]*.npz")})

    def versions(self, name: str) -> list[int]:
        return sorted(int(path.stem) for path in self._folder(name).glob("*.npz") if path.stem.isdecimal())

    def path(self, name: str, version: int) -> Path:
        return self._folder(name) / f"{version}.npz"

    def load(self, name: str, version: int | None = None) -> Style:
        versions = self.versions(name)
        if not versions:
            known = ", ".join(self.names()[:10]) or "none"
            raise InputError(f"unknown style {name!r} in {self._root} (it has: {known}); `weftscan teach` makes one")
        if version is not None and version not in versions:
            raise InputError(f"style {name!r} has no version {version}; its newest is {versions[-1]}")
        path = self.path(name, version or versions[-1])
        return Style.from_bytes(path.read_bytes(), str(path))

    def save(self, style: Style) -> Style:
        """Store it as the next version, and return it with that number."""
        saved = replace(style, version=max(self.versions(style.name), default=0) + 1)
        write_atomically(self.path(saved.name, saved.version), saved.to_bytes())
        return saved

    def _folder(self, name: str) -> Path:
        check_name(name)
        return self._root / quote(name, safe="").replace(".", "%2E")
