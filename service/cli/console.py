"""Commands that manage the console's users."""

import json
import sys
from typing import Annotated, Literal

import typer

from service.cli.options import DEFAULT_DATA, Data, Json

commands = typer.Typer()
users = typer.Typer(help="Who may log in to the console.", no_args_is_help=True)
commands.add_typer(users, name="users")


@users.command()
def add(
    name: str,
    role: Annotated[
        Literal["operator", "viewer"] | None, typer.Option(help="A viewer can only look. A new user is an operator.")
    ] = None,
    data: Data = DEFAULT_DATA,
) -> None:
    """Add a user or change a password. It is asked for, or read from a pipe."""
    from service.web.users import Users

    if sys.stdin.isatty():
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    else:
        password = sys.stdin.readline(1024).removeprefix("\ufeff").rstrip("\r\n")
    user = Users(data).put(name, password, role)
    print(f"{name} may log in as {user.role}.")


@users.command()
def remove(name: str, data: Data = DEFAULT_DATA) -> None:
    """Remove a user, which ends their logins."""
    from service.web.users import Users

    Users(data).remove(name)


@users.command("list")
def list_users(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """List the users and their roles."""
    from service.web.users import Users

    for name, user in sorted(Users(data).all().items()):
        print(json.dumps({"name": name, "role": user.role}) if as_json else f"{user.role:<9} {name}")
