"""The `[export]` and `[retention]` sections of the daemon's settings."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Format = Literal["html", "pdf", "csv", "json"]


class ExportSettings(BaseModel):
    """Files for the ERP: each new certificate is written to a folder."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    folder: Path | None = Field(
        default=None, description="Where they go; it must exist. Unset is off.", examples=["/srv/erp/rolls"]
    )
    formats: tuple[Format, ...] = Field(default=("csv", "json"), description="Any of html, pdf, csv and json.")


class RetentionSettings(BaseModel):
    """How long pictures and recordings are kept. A roll's record and its certificates are never deleted."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    recording_days: float = Field(default=7, ge=0, description="Raw recordings are kept this long, space allowing.")
    picture_days: float = Field(default=366, ge=0, description="Defect pictures and overviews are kept this long.")
    least_picture_days: float = Field(
        default=30, ge=0, description="A full disk never takes pictures younger than this."
    )
    least_free_mb: int = Field(default=1000, ge=0, description="Below this much free space, the oldest go early.")
    reserve_mb: int = Field(default=64, ge=0, description="Disk space held back for the database.")
