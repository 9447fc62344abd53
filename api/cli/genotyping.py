"""The commands for genotypes and sample identity."""

import typer

commands = typer.Typer()
