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
        str,
        Argument(
            metavar="TABLE", help="samples, junctions, sites, outliers, genes, events or drop."
        ),
    ],
    output: Output = "-",
    **options: Any,
) -> None:
    """Write a table as .tsv, .csv (also .gz), .parquet or .bed, or DROP's folder of counts."""
    cohort, given = open_cohort(store, options)
    if "samples" in given:
        given["samples"] = _sample_names(given["samples"], set(cohort.table("samples")["sample"]))
    rows = cohort.export(table, output, **given)
    if output != "-":
        typer.echo(f"Wrote {rows:,} rows.", err=True)


def _sample_names(values: list[str], known: set[str]) -> list[str]:
    """Commas separate names, unless the whole value is a sample's name."""
    lists = [[value] if value in known else value.split(",") for value in values]
    return [name.strip() for names in lists for name in names]
