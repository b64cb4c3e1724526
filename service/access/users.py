"""Who may use the console and OPC UA: `users.json` in the data folder, with salted scrypt hashes."""

import hashlib
import hmac
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from weftscan.errors import InputError, refusing
from weftscan.files import locked, read_small, write_atomically

Role = Literal["operator", "viewer"]

FILE = "users.json"
PASSWORD_LENGTHS = range(8, 257)
LONGEST_NAME = 64


class User(BaseModel):
    role: Role
    salt: str  # new with each password, so it also tells whether a login was made with the present one
    digest: str

    def has(self, password: str) -> bool:
        return hmac.compare_digest(_digest(password, self.salt), self.digest)


class _UserFile(BaseModel):
    format: Literal[1] = 1
    users: dict[str, User] = {}


NOBODY = User(role="viewer", salt="", digest="")  # checked in place of an unknown name, so that both take as long


def _digest(password: str, salt: str) -> str:
    typed = unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")
    return hashlib.scrypt(typed, salt=salt.encode(), n=1 << 15, r=8, p=1, maxmem=64 << 20, dklen=32).hex()


class Users:
    def __init__(self, data: Path) -> None:
        self._path = data / FILE

    def all(self) -> dict[str, User]:
        """Read afresh, so that a change takes effect at once."""
        with refusing(self._path):
            return _UserFile.model_validate_json(read_small(self._path)).users if self._path.exists() else {}

    def put(self, name: str, password: str, role: Role | None = None) -> User:
        """Add a user, or change one's password. Without a role, an old user keeps theirs and a new one operates."""
        if not 0 < len(name) <= LONGEST_NAME or not name.isprintable() or ":" in name or name != name.strip():
            raise InputError(f"user {name[:80]!r}: a name is 1 to {LONGEST_NAME} printable characters, with no colon")
        if len(password) not in PASSWORD_LENGTHS:
            raise InputError(f"a password must have {PASSWORD_LENGTHS[0]} to {PASSWORD_LENGTHS[-1]} characters")
        salt = secrets.token_hex(16)
        digest = _digest(password, salt)
        with self._changing() as users:
            role = role or (users[name].role if name in users else "operator")
            users[name] = User(role=role, salt=salt, digest=digest)
        return users[name]

    def remove(self, name: str) -> None:
        with self._changing() as users:
            if users.pop(name, None) is None:
                raise InputError(f"{self._path}: no user named {name!r}")

    @contextmanager
    def _changing(self) -> Iterator[dict[str, User]]:
        with refusing(self._path), locked(self._path.parent):
            users = self.all()
            yield users
            write_atomically(self._path, _UserFile(users=users).model_dump_json(indent=1).encode(), mode=0o600)
