"""Commands that run the service."""

import typer

commands = typer.Typer()
