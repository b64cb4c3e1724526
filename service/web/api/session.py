"""Logging in and out."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import BaseModel, Field

from weftscan import VERSION
from weftscan.service.access.logins import LOGIN_S, Person
from weftscan.service.web.api.shapes import Body, Name
from weftscan.service.web.context import Daemon, address_of, visitor

router = APIRouter(prefix="/api/session", tags=["session"])


class Session(BaseModel):
    needs_login: bool
    person: Person | None = Field(description="Null until a needed login is made.")
    version: str = VERSION


class Credentials(Body):
    name: Name
    password: str = Field(max_length=256)


@router.get("")
def read_session(daemon: Daemon, person: Annotated[Person | None, Depends(visitor)]) -> Session:
    return Session(needs_login=daemon.settings.needs_login, person=person)


@router.post("", status_code=204)
def log_in(credentials: Credentials, daemon: Daemon, request: Request, response: Response) -> None:
    """Sets the console's cookie. A script can send HTTP Basic with each request instead."""
    person = daemon.logins.by_password(credentials.name, credentials.password, address_of(request))
    if person is None:
        raise HTTPException(401, "wrong name or password")
    secure = request.url.scheme == "https"
    token = daemon.logins.open(person)
    response.set_cookie(daemon.cookie, token, max_age=LOGIN_S, secure=secure, httponly=True, samesite="strict")


@router.delete("", status_code=204)
def log_out(daemon: Daemon, request: Request, response: Response) -> None:
    daemon.logins.close(request.cookies.get(daemon.cookie, ""))
    response.delete_cookie(daemon.cookie)
