"""The `[web]` section of the daemon's settings."""

import ssl
from ipaddress import ip_address
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from weftscan.errors import InputError, refusing
from weftscan.service.access.users import Users


class WebSettings(BaseModel):
    """The console, its API and /metrics."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    host: str = Field(default="127.0.0.1", description="The address to listen on. Any but loopback needs a login.")
    port: int = Field(default=8080, ge=1, le=65535, description="The port of the console, the API and /metrics.")
    names: tuple[str, ...] = Field(
        default=(),
        description="Host names that the console answers to, besides addresses and localhost. They need a login.",
    )
    login: bool = Field(default=False, description="Ask for a login on loopback too. `weftscan users add` makes one.")
    certificate: Path | None = Field(
        default=None, description="A PEM certificate, for HTTPS.", examples=["console.crt"]
    )
    key: Path | None = Field(default=None, description="Its private key.", examples=["console.key"])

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


def check_web(settings: WebSettings, data: Path) -> None:
    """Refuse to start with a console that nobody could use."""
    if settings.needs_login and not Users(data).all():
        raise InputError(f"{data}: these [web] settings need a login; make one with `weftscan users add NAME`")
    if settings.certificate:
        with refusing(f"{settings.certificate} and {settings.key}"):
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(settings.certificate, settings.key, password="")
