"""`weftscan users`."""

import json
import sys
from typing import Annotated, Literal

import typer

from weftscan.service.access.users import Users
from weftscan.service.cli.options import DEFAULT_DATA, Data, Json

command = typer.Typer(no_args_is_help=True)


@command.command()
def add(
    name: str,
    role: Annotated[
        Literal["operator", "viewer"] | None, typer.Option(help="A viewer can only look. A new user is an operator.")
    ] = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Add a user or change a password. It is asked for, or read from a pipe."""
    if sys.stdin.isatty():
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        password = sys.stdin.readline(1024).removeprefix("\ufeff").rstrip("\r\n")
    user = Users(data).put(name, password, role)
    print(f"{name} may log in as {user.role}.")


@command.command()
def remove(name: str, data: Data = DEFAULT_DATA) -> None:
    """Remove a user, which ends their logins."""
    Users(data).remove(name)


@command.command("list")
def list_users(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """List the users and their roles."""
    for name, user in sorted(Users(data).all().items()):
        print(json.dumps({"name": name, "role": user.role}) if as_json else f"{user.role:<9} {name}")
