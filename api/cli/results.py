"""The commands that only read a store."""

from typing import Annotated, Any

import typer
from typer import Argument

import splicery
from splicery.cli import options as groups
from splicery.cli.app import Output, Store, open_cohort
from splicery.cli.options import with_options

commands = typer.Typer()


@commands.command()
def status(store: Store) -> None:
    """Say what a store holds."""
    typer.echo(splicery.Cohort(store).status())


@commands.command()
@with_options(groups.SELECTION, groups.CUTOFFS)
def export(
    store: Store,
    table: Annotated[
        str, Argument(metavar="TABLE", help="samples, junctions, sites, outliers or genes.")
    ],
    output: Output = "-",
    **options: Any,
) -> None:
    """Write a table as .tsv, .csv (also .gz) or .parquet."""
    cohort, given = open_cohort(store, options)
    given["samples"] = [
        name.strip() for each in given.get("samples", ()) for name in each.split(",")
    ]
    rows = cohort.export(table, output, **given)
    if output != "-":
        typer.echo(f"Wrote {rows:,} rows.", err=True)
