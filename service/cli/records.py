"""Commands that grade, classify and report."""

import typer

commands = typer.Typer()
