"""The daemon's settings. Each part of the service describes its own section."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from service.daemon.alarms import DEFAULT_RULES, AlarmRule
from service.daemon.plc import PlcSettings
from service.daemon.sockets import is_local
from service.rolls.housekeeping import Housekeeping
from service.web.settings import WebSettings


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ReplaySettings(Section):
    """Cloth from a recording or the simulator, in place of cameras."""

    source: str = Field(description="A recording, or a simulated roll.", examples=["sim:twill?length_m=20&defects=10"])
    speed_m_per_min: float | Literal["max"] = Field(80.0, description='"max" plays as fast as it is inspected.')
    loops: int = Field(0, ge=0, description="How many times it is played; 0 is for ever.")
    through: Literal["pylon-emulator"] | None = Field(
        None, description="Send it through the camera driver.", examples=["pylon-emulator"]
    )
    faults: Path | None = Field(None, description="A script of camera faults and speeds.", examples=["faults.toml"])

    @model_validator(mode="after")
    def _moves(self) -> Self:
        if self.speed_m_per_min != "max" and self.speed_m_per_min < 0.01:
            raise ValueError("speed_m_per_min must be at least 0.01")
        return self


class WorkerSettings(Section):
    """The processes that run the detectors."""

    count: int = Field(2, ge=0, le=64, description="How many run on this machine.")
    listen: str | None = Field(None, description="Where further workers may join.", examples=["tcp://0.0.0.0:5557"])
    keys: Path | None = Field(
        None,
        description="The service's folder from `weftscan keys`. Required unless `listen` is on loopback.",
        examples=["/etc/weftscan/keys/service"],
    )
    deadline_ms: int = Field(250, ge=10, le=5000, description="A tile goes to another worker after this long.")
    buffer_mb: int = Field(
        192, ge=16, le=65536, description="Memory for tiles that wait for findings. Cloth beyond it becomes a gap."
    )

    @model_validator(mode="after")
    def _reachable_and_safe(self) -> Self:
        if self.listen and not is_local(self.listen) and not self.keys:
            raise ValueError("listening beyond loopback needs `keys`; make them with `weftscan keys`")
        if not self.count and not self.listen:
            raise ValueError("with no local workers, `listen` is needed")
        return self


class RollSettings(Section):
    """How rolls are kept and graded."""

    rules: str = Field("metric", description="The grading rule set.")
    split_m: float = Field(500.0, ge=1, description="Cloth that runs with no roll started is split at this length.")


class Config(Section):
    data: Path | None = Field(
        None, description="Where styles and rolls are kept. --data overrides it.", examples=["/var/lib/weftscan"]
    )
    style: str = Field("", description="The style to start with. Empty: that of the last roll.")
    replay: ReplaySettings | None = None
    workers: WorkerSettings = WorkerSettings()
    rolls: RollSettings = RollSettings()
    housekeeping: Housekeeping = Housekeeping()
    web: WebSettings = WebSettings()
    plc: PlcSettings | None = None
    alarms: tuple[AlarmRule, ...] = DEFAULT_RULES
