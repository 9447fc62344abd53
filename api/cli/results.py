"""The commands that only read a store."""

from typing import Annotated, Any

import typer
from typer import Argument

import splicery
from splicery.cli import options as groups
from splicery.cli.app import Output, Store, open_cohort
from splicery.cli.options import with_options

commands = typer.Typer()

# Listed here, because the modules that make the tables are slow to import.
TABLES = {
    "Results": "findings events outliers genes enrichment",
    "Counts": "samples junctions sites drop",
    "Correction": "psi lsv_counts corrected corrected_counts corrected_replicates lsv_status "
    "variance factors differential",
    "Genotypes": "genotypes identity dna-concordance rna-concordance imbalance genotype-fits "
    "genotype-model",
    "Variants": "variants carriers",
}
_TABLE_HELP = " ".join(f"{kind}: {', '.join(names.split())}." for kind, names in TABLES.items())


@commands.command()
def status(store: Store) -> None:
    """Say what a store holds."""
    typer.echo(splicery.Cohort(store).status())


@commands.command()
@with_options(groups.SELECTION, groups.CUTOFFS)
def export(
    store: Store,
    table: Annotated[str, Argument(metavar="TABLE", help=_TABLE_HELP)],
    output: Output = "-",
    **options: Any,
) -> None:
    """Write a table as .tsv, .csv, .vcf (also .gz), .parquet or .bed, or as DROP's folder."""
    cohort, given = open_cohort(store, options)
    if "samples" in given:
        given["samples"] = _sample_names(given["samples"], store)
    rows = cohort.export(table, output, **given)
    if output != "-":
        typer.echo(f"Wrote {rows:,} rows.", err=True)


def _sample_names(values: list[str], store: str) -> list[str]:
    """Commas separate names, unless the whole value is a sample's name."""
    from splicery.storage import store as storage

    known = {sample.name for sample in storage.Store.open(store).latest().samples}
    lists = [[value] if value in known else value.split(",") for value in values]
    return [name.strip() for names in lists for name in names]
