"""The `[web]` section of the daemon's settings."""

from ipaddress import ip_address
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator


class WebSettings(BaseModel):
    """The console, its API and /metrics."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    host: str = Field("127.0.0.1", description="The address to listen on. Any but loopback needs a login.")
    port: int = Field(8080, ge=1, le=65535, description="The port of the console, the API and /metrics.")
    names: tuple[str, ...] = Field(
        (), description="Host names that the console answers to, besides addresses and localhost. They need a login."
    )
    login: bool = Field(False, description="Ask for a login on loopback too. `weftscan users add` makes one.")
    certificate: Path | None = Field(None, description="A PEM certificate, for HTTPS.", examples=["console.crt"])
    key: Path | None = Field(None, description="Its private key.", examples=["console.key"])

    @field_validator("host")
    @classmethod
    def _an_address(cls, host: str) -> str:
        return "127.0.0.1" if host == "localhost" else str(ip_address(host))

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if bool(self.certificate) != bool(self.key):
            raise ValueError("HTTPS needs both `certificate` and `key`")
        return self

    @property
    def needs_login(self) -> bool:
        """A name means that others reach it, if only through a proxy on this machine."""
        return self.login or bool(self.names) or not ip_address(self.host).is_loopback
