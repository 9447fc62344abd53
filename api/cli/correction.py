"""The commands for confounder correction and differential splicing."""

import typer

commands = typer.Typer()
