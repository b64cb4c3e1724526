"""Commands that manage the console."""

import typer

commands = typer.Typer()
