"""Checks passwords, and remembers who has logged in."""

import contextlib
import hashlib
import hmac
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from weftscan.files import write_atomically
from weftscan.service.access.lockout import Attempt, Lockout
from weftscan.service.access.users import NOBODY, Role, Users

FILE = "logins.json"
LOGIN_S = 30 * 24 * 3600
MOST_LOGINS = 200


@dataclass(frozen=True)
class Person:
    name: str  # empty where no login is needed
    role: Role


class _Login(BaseModel):
    name: str
    salt: str
    until: float


class _LoginFile(BaseModel):
    format: Literal[1] = 1
    logins: dict[str, _Login] = {}  # by the hash of their token


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


class Logins:
    """Logins outlast a restart, so that a screen on the wall comes back by itself."""

    def __init__(self, data: Path) -> None:
        self._users = Users(data)
        self._path = data / FILE
        self._lock = threading.Lock()  # also keeps guessing to one core and one hash's memory
        self._lockout = Lockout()
        self._key = secrets.token_bytes(32)
        self._proven: dict[str, bytes] = {}  # spares a script the slow hash on each request
        self._logins: dict[str, _Login] = {}
        with contextlib.suppress(OSError, ValueError):  # people then log in again
            self._logins = _LoginFile.model_validate_json(self._path.read_bytes()).logins

    def by_password(self, name: str, password: str, address: str) -> Person | None:
        user = self._users.all().get(name, NOBODY)
        proof = hmac.digest(self._key, (user.salt + password).encode(errors="surrogatepass"), "sha256")
        attempt = Attempt(address, name, proof)
        with self._lock:
            self._lockout.check(attempt)
            if not (hmac.compare_digest(proof, self._proven.get(name, b"")) or user.has(password)):
                self._lockout.note_failure(attempt)
                return None
            self._proven[name] = proof
        return Person(name, user.role)

    def by_token(self, token: str) -> Person | None:
        login = self._logins.get(_hashed(token))
        if login and time.time() < login.until and (role := self._role(login.name, login.salt)):
            return Person(login.name, role)
        return None

    def lasting(self, name: str, password: str, address: str) -> Callable[[], Role | None] | None:
        """For a connection that logs in once: what tells the user's role, until the user or the password is gone."""
        salt = self._users.all().get(name, NOBODY).salt
        return partial(self._role, name, salt) if self.by_password(name, password, address) else None

    def open(self, person: Person) -> str:
        token = secrets.token_urlsafe(32)
        salt = self._users.all().get(person.name, NOBODY).salt
        login = _Login(name=person.name, salt=salt, until=time.time() + LOGIN_S)
        with self._lock:
            self._keep(dict([*self._logins.items(), (_hashed(token), login)][-MOST_LOGINS:]))
        return token

    def close(self, token: str) -> None:
        with self._lock:
            if (key := _hashed(token)) in self._logins:
                self._keep({other: login for other, login in self._logins.items() if other != key})

    def _role(self, name: str, salt: str) -> Role | None:
        user = self._users.all().get(name)
        return user.role if user and user.salt == salt else None

    def _keep(self, logins: dict[str, _Login]) -> None:
        self._logins = logins
        with contextlib.suppress(OSError):  # a full disk must not lock the operator out
            write_atomically(self._path, _LoginFile(logins=logins).model_dump_json().encode(), mode=0o600)
