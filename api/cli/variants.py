"""The commands for variant scoring."""

import typer

commands = typer.Typer()
