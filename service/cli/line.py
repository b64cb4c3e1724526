"""Commands that set up or simulate the line."""

import typer

commands = typer.Typer()
