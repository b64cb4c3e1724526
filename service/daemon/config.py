"""The daemon's settings. Each part of the service describes its own section."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from weftscan.drivers.line import LineSettings
from weftscan.service.acquisition.recorder import RecordingSettings
from weftscan.service.ipc.sockets import is_local
from weftscan.service.outputs.alarm_rules import DEFAULT_RULES, AlarmRule
from weftscan.service.outputs.opcua import OpcUaSettings
from weftscan.service.outputs.plc import PlcSettings
from weftscan.service.storage.settings import ExportSettings, RetentionSettings
from weftscan.service.web.settings import WebSettings


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ReplaySettings(Section):
    """The options of `weftscan replay`, which stand in for `[line]`."""

    source: str
    speed_m_per_min: float | None = 80.0  # None: as fast as it is inspected
    loops: int | None = 1  # None: for ever
    through: str | None = None
    faults: Path | None = None


class WorkerSettings(Section):
    """The processes that run the detectors."""

    count: int = Field(default=2, ge=0, le=64, description="How many run on this machine.")
    listen: str | None = Field(
        default=None, description="Where further workers may join.", examples=["tcp://0.0.0.0:5557"]
    )
    keys: Path | None = Field(
        default=None,
        description="The service's folder from `weftscan keys`. Required unless `listen` is on loopback.",
        examples=["/etc/weftscan/keys/service"],
    )
    deadline_ms: int = Field(default=250, ge=10, le=5000, description="A tile goes to another worker after this long.")
    buffer_mb: int = Field(
        default=192,
        ge=16,
        le=65536,
        description="Memory for tiles that wait for findings. Cloth beyond it becomes a gap.",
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

    rules: str = Field(default="four-point-metric", description="The grading rule set.")
    split_m: float = Field(
        default=500.0, ge=1, description="Cloth that runs with no roll started is split at this length."
    )


class Config(Section):
    data: Path | None = Field(
        default=None,
        description="Where styles and rolls are kept. --data overrides it.",
        examples=["/var/lib/weftscan"],
    )
    machine: str = Field(
        default="",
        max_length=40,
        pattern=r"^[^\p{C}]*$",
        description="This machine's name in its records. Empty: the computer's name and a mark of the database's own.",
    )
    style: str = Field(default="", description="The style to start with. Empty: that of the last roll.")
    line: LineSettings | None = Field(default=None, description="The cameras, or a recording in their place. Required.")
    recording: RecordingSettings = Field(
        default=RecordingSettings(), description="Raw strips, kept beside the inspection."
    )
    workers: WorkerSettings = WorkerSettings()
    rolls: RollSettings = RollSettings()
    export: ExportSettings = ExportSettings()
    retention: RetentionSettings = RetentionSettings()
    web: WebSettings = WebSettings()
    plc: PlcSettings | None = None
    opcua: OpcUaSettings | None = None
    alarms: tuple[AlarmRule, ...] = DEFAULT_RULES


class Settings(Config):
    """What the daemon's processes run with: the file's settings, or a command's options."""

    data: Path
    file: Path | None = None  # that they were read from
    replay: ReplaySettings | None = None

    @property
    def is_line(self) -> bool:
        """False for a replay of one roll, whose data folder may be a line's, with settings that it does not know."""
        return self.replay is None or self.replay.loops is None
