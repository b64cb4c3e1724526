"""Commands that teach, inspect and evaluate cloth."""

import typer

commands = typer.Typer()
