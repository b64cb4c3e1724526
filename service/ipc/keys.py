"""CURVE keys, which encrypt the traffic to workers on other machines and keep strangers out."""

import shutil
from pathlib import Path
from typing import Any

import zmq
import zmq.auth
lazy from zmq.auth.thread import ThreadAuthenticator

from weftscan.errors import InputError


def make_keys(folder: Path) -> None:
    """Write `service/` and `worker/`, each with its own secret and the other's public key."""
    sides = {"service": "worker", "worker": "service"}
    try:
        for side in sides:
            (folder / side).mkdir(mode=0o700, parents=True)
        for side, other in sides.items():
            public, secret = zmq.auth.create_certificates(folder / side, side)
            Path(secret).chmod(0o600)
            shutil.move(public, folder / other)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}") from error


def secure_service(socket: zmq.Socket[Any], folder: Path) -> None:
    """Require one of the folder's public keys of whoever connects to the addresses that `socket` binds from now on."""
    socket.curve_publickey, socket.curve_secretkey = _key_pair(folder / "service.key_secret")
    socket.curve_server = True
    authenticator = ThreadAuthenticator(socket.context)
    authenticator.start()
    authenticator.configure_curve(location=folder)


def secure_worker(socket: zmq.Socket[Any], folder: Path) -> None:
    socket.curve_publickey, socket.curve_secretkey = _key_pair(folder / "worker.key_secret")
    socket.curve_serverkey = _read(folder / "service.key")[0]


def _read(path: Path) -> tuple[bytes, bytes | None]:
    try:
        public, secret = zmq.auth.load_certificate(path)
    except (OSError, ValueError, IndexError) as error:
        raise InputError(f"{path}: missing, unreadable or not a key file from `weftscan keys`") from error
    if any(key is not None and len(key) != 40 for key in (public, secret)):
        raise InputError(f"{path}: the key is damaged")
    return public, secret


def _key_pair(path: Path) -> tuple[bytes, bytes]:
    public, secret = _read(path)
    if secret is None:
        raise InputError(f"{path}: holds no secret key")
    return public, secret
