"""The settings of a line of cameras, and the arithmetic that says whether it can carry its cloth."""

from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal, Protocol, Self, runtime_checkable

from pydantic import BaseModel, ConfigDict, Field, model_validator

from weftscan.drivers.calibration import MOST_CAMERA_PX, MOST_CAMERAS
from weftscan.drivers.source import Calibration, CameraCalibration, Scale, Source, Strip
from weftscan.errors import InputError

EMULATOR, SIMULATED = "BaslerCamEmu", "simulated"
FREE_RUN_WARNING = "the cameras run free, so lengths mean nothing and no roll can pass"
LINE_OVERHEAD_US = 5.4  # a racer needs this between the end of one exposure and the next trigger
SPEED_RIPPLE = 1.02
MOST_GAIN_DB = 18  # a racer's greatest GainRaw is eight times its least
PACKET_HEADERS, PACKET_FRAMING = 36, 38  # bytes: IP, UDP and stream headers inside a packet, Ethernet round it
LINK_SHARE = 0.9  # the rest is for resends
WANDER_MM = 10  # kept in view on each side of the cloth


class CameraSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    serial: str = Field(min_length=1, examples=["21000001"], description="As `weftscan cameras` lists it.")
    port: str = Field(default="", description="The same name for cameras that share a network port; empty if alone.")
    packet_delay: int = Field(default=1000, ge=0, description="Pause between packets, in the camera's clock ticks.")
    mirrored: bool = Field(default=False, description="For a camera that is mounted the other way round.")
    pfs: Path | None = Field(
        default=None, examples=["left.pfs"], description="A pylon feature file, loaded before the settings here."
    )


class LineSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    device_class: Literal["BaslerGigE", "BaslerCamEmu", "simulated"] | None = Field(
        default=None,
        examples=["BaslerGigE"],
        description="BaslerGigE for cameras, or simulated to rehearse with none. Unset plays `recording`, and "
        "BaslerCamEmu plays it through pylon's emulator.",
    )
    recording: str = Field(default="", description="A recording or sim: source to loop, without real cameras.")
    simulated_cloth: str = Field(default="sim:twill?length_m=20", description="What runs under simulated cameras.")
    simulated_faults: Path | None = Field(
        default=None, examples=["faults.toml"], description="The simulated machine's stops and faults."
    )
    calibration: Path | None = Field(
        default=None, examples=["calibration.json"], description="The file that `weftscan calibrate` writes."
    )
    speed_m_per_min: float = Field(default=80, gt=0, le=2000, description="The top speed; a recording plays at it.")
    cloth_width_mm: float = Field(default=1550, gt=0, description="The widest cloth, selvedges included.")
    camera_px: int = Field(default=4096, ge=128, le=MOST_CAMERA_PX, description="Pixels in one camera's line.")
    field_mm: float = Field(default=574, ge=20, le=1280, description="One camera's view, until it is calibrated.")
    trigger: Literal["encoder", "free run"] = Field(default="encoder", description="Free run never passes a roll.")
    encoder_ticks_per_cycle: Literal[1, 4] = Field(
        default=1, description="How a racer 2 counts one cycle of the encoder's phases. A racer has no choice."
    )
    encoder_multiplier: int = Field(default=1, ge=1, le=32, description="Lines = ticks x multiplier / divider.")
    encoder_divider: int = Field(default=1, ge=1, le=128, description="At most four times the multiplier.")
    exposure_us: float = Field(default=80, ge=2, le=10_000, description="The same at every speed.")
    gain_db: float = Field(
        default=0, ge=0, le=MOST_GAIN_DB, description="Up to 18. Take new dark and bright fields after a change."
    )
    strip_lines: int = Field(default=256, ge=64, le=512, description="Lines in one frame.")
    buffers: int = Field(default=32, ge=8, le=512, description="Frames that can wait, for each camera.")
    packet_size: int = Field(default=8192, ge=576, le=9000, description="In bytes; above 1500 needs jumbo frames.")
    link_mbit: float = Field(default=1000, gt=0, description="The speed of each network port.")
    cameras: list[CameraSettings] = Field(default=[], max_length=MOST_CAMERAS, description="From left to right.")

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.device_class in ("BaslerGigE", SIMULATED):
            if not self.cameras or self.calibration is None or self.recording:
                raise ValueError(f"{self.device_class} needs `cameras` and `calibration`, and no `recording`")
        elif not self.recording:
            raise ValueError('set device_class = "BaslerGigE" for cameras, or name a `recording`')
        if len({camera.serial for camera in self.cameras}) < len(self.cameras):
            raise ValueError("two cameras have the same serial")
        if self.encoder_divider > 4 * self.encoder_multiplier:
            raise ValueError("over four ticks a line would wrap the cameras' tick counter too soon")
        return self

    def line_rate(self, scale: Scale) -> float:
        """Lines a second at the top speed."""
        return self.speed_m_per_min / 0.06 / scale.mm_per_line

    def planned(self, overlap_px: int = 64) -> Calibration:
        """The geometry on paper, with square pixels."""
        pitch, step = self.field_mm / self.camera_px, self.camera_px - overlap_px
        cameras = tuple(CameraCalibration(self.camera_px, number * step) for number in range(len(self.cameras)))
        return Calibration(Scale(pitch, pitch), cameras)


@dataclass(frozen=True)
class SourceHealth:
    cameras: tuple[dict[str, float], ...] = ()  # names that end in _total only count up
    warnings: tuple[str, ...] = ()
    fault: str = ""  # why no cloth can be inspected, so that silence is not taken for a standstill


@runtime_checkable
class LiveSource(Source, Protocol):
    """A source whose strips() waits while the cloth stands. Both methods may be called from another thread."""

    def health(self) -> SourceHealth: ...

    def close(self) -> None:
        """Make strips() release the cameras and end."""


@dataclass(frozen=True)
class ClothPosition:
    line: float  # the cloth before it has passed the cameras
    counts: tuple[float, ...]  # what each camera's encoder counter shows there


@runtime_checkable
class CameraSource(LiveSource, Protocol):
    """Cameras on a machine that runs whether or not they are read. `start_all` or `resume` comes before strips()."""

    def start_all(self) -> None:
        """Start grabbing now, or raise InputError to say which camera cannot."""

    def position(self) -> ClothPosition | None:
        """Where the cloth was last known to be, if an encoder says so. Any thread may ask."""

    def resume(self, last_seen: list[Strip], position: ClothPosition) -> bool:
        """Go on from the end of these strips, one for each camera, if the cloth still stands at `position`."""


def check_capacity(settings: LineSettings, calibration: Calibration) -> None:
    """Refuse an exposure, a network or a field of view that cannot carry the stated speed and width."""
    scale, cameras = calibration.scale, calibration.cameras
    if len(cameras) != len(settings.cameras):
        raise InputError(f"{settings.calibration}: holds {len(cameras)} cameras, the line {len(settings.cameras)}")
    rate = settings.line_rate(scale)
    speed = f"{settings.speed_m_per_min:g} m/min at {scale.mm_per_line:.4f} mm a line is {rate:,.0f} lines/s"
    longest_us = 1e6 / rate / SPEED_RIPPLE - LINE_OVERHEAD_US
    if settings.exposure_us > longest_us:
        raise InputError(
            f"exposure_us = {settings.exposure_us:g} is too long: {speed}, or {1e6 / rate:.1f} us a line; less "
            f"{SPEED_RIPPLE - 1:.0%} for ripple and {LINE_OVERHEAD_US} us between exposures leaves {longest_us:.1f} us"
        )
    port_px: Counter[str] = Counter()
    for camera, geometry in zip(settings.cameras, cameras, strict=True):
        port_px[camera.port or f"of camera {camera.serial}"] += geometry.width_px
    port, pixels = port_px.most_common(1)[0]
    mbit = rate * pixels * 8e-6 * (settings.packet_size + PACKET_FRAMING) / (settings.packet_size - PACKET_HEADERS)
    if mbit > LINK_SHARE * settings.link_mbit:
        raise InputError(
            f"port {port} is too slow: {speed}, x {pixels} px with headers is {mbit:.0f} Mbit/s, over "
            f"{LINK_SHARE:.0%} of link_mbit = {settings.link_mbit:g}"
        )
    view_mm = calibration.width_px * scale.mm_per_px
    if settings.cloth_width_mm + 2 * WANDER_MM > view_mm:
        raise InputError(
            f"cloth_width_mm = {settings.cloth_width_mm:g} does not fit: {calibration.width_px} px x "
            f"{scale.mm_per_px:.4f} mm is a view of {view_mm:.0f} mm, and {WANDER_MM} mm each side is for wander"
        )
    for number, (left, right) in enumerate(pairwise(cameras)):
        if (unseen := right.x_px - left.x_px - left.width_px) > 0:
            raise InputError(f"cameras {number} and {number + 1} leave {unseen * scale.mm_per_px:.1f} mm unseen")
