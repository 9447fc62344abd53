"""The commands, each a call of its `Cohort` method."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import splicery
from splicery.cli import options as groups
from splicery.cli.options import with_options

if TYPE_CHECKING:
    from splicery.cohort import Cohort

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Sheet = Annotated[str, Argument(metavar="SHEET", help="A table with `sample` and `path`.")]
Store = Annotated[
    str, Argument(metavar="STORE", help="A folder or URL, such as s3://bucket/store.")
]
Output = Annotated[
    str, Option("--output", "-o", metavar="FILE", help="Format by extension; - is standard output.")
]


def _open(store: str, options: dict[str, Any]) -> tuple["Cohort", dict[str, Any]]:
    """The cohort on its cluster, and the other options that were given."""
    given = {name: value for name, value in options.items() if value is not None}
    cluster = {name: given.pop(name) for name in groups.CLUSTER if name in given}
    return splicery.Cohort(store, **cluster), given


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"splicery {splicery.__version__}")
        raise typer.Exit


@app.callback()
def overview(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """RNA splicing outliers in cohorts of thousands. Start with `splicery demo DIR`."""


@app.command()
@with_options(groups.CLUSTER)
def demo(
    folder: Annotated[Path, Argument(metavar="DIR", help="Where the files and the store go.")],
    seed: Annotated[int, Option(help="Another seed gives another cohort.")] = 0,
    **options: Any,
) -> None:
    """Simulate a small cohort, run everything, and say what was found."""
    store = str(folder / "store")
    cohort, _ = _open(store, options)
    typer.echo(cohort.demo(folder, seed=seed))
    typer.echo(f"\nSee the calls with: splicery export {shlex.quote(store)} outliers -o calls.tsv")


@app.command()
@with_options(groups.REFERENCES, groups.COUNTING, groups.OUTLIERS, groups.CLUSTER)
def run(sheet: Sheet, store: Store, **options: Any) -> None:
    """Count, then run every stage that the inputs allow."""
    cohort, given = _open(store, options)
    typer.echo(cohort.run(sheet, **given))


@app.command()
@with_options(groups.REFERENCES, groups.COUNTING, groups.CLUSTER)
def count(sheet: Sheet, store: Store, **options: Any) -> None:
    """Read each BAM, CRAM or SAM file once, and build the cohort's counts."""
    cohort, given = _open(store, options)
    typer.echo(cohort.count(sheet, **given))


@app.command("import")
@with_options(groups.REFERENCES, groups.CLUSTER)
def import_counts(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files or folders of counts.")],
    store: Store,
    sheet: Annotated[str | None, Option(metavar="FILE", help="The samples' covariates.")] = None,
    **options: Any,
) -> None:
    """Add samples from DROP, FRASER, STAR, regtools or LeafCutter tables."""
    cohort, given = _open(store, options)
    typer.echo(cohort.import_counts(paths, sheet=sheet, **given))


@app.command()
@with_options(groups.OUTLIERS, groups.CLUSTER)
def outliers(store: Store, **options: Any) -> None:
    """Find splicing outliers."""
    cohort, given = _open(store, options)
    cohort.outliers(**given)
    typer.echo("\n".join(map(str, cohort.status().fits)))


@app.command()
@with_options(groups.CUTOFFS, groups.CLUSTER)
def power(
    store: Store,
    output: Output = "-",
    rate: Annotated[float, Option(help="Share of the cells that get an outlier.")] = 0.001,
    seed: Annotated[int, Option(help="Another seed injects other outliers.")] = 0,
    **options: Any,
) -> None:
    """Inject outliers into a copy of the cohort, to see what it can detect."""
    from splicery.storage.formats.writers import write_table

    cohort, given = _open(store, options)
    # Lazily, so that a bad file name is refused before the work.
    write_table((cohort.power(rate=rate, seed=seed, **given) for _ in range(1)), output)


@app.command()
def status(store: Store) -> None:
    """Say what a store holds."""
    typer.echo(splicery.Cohort(store).status())


@app.command()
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
    cohort, given = _open(store, options)
    given["samples"] = [
        name.strip() for each in given.get("samples", ()) for name in each.split(",")
    ]
    rows = cohort.export(table, output, **given)
    if output != "-":
        typer.echo(f"Wrote {rows:,} rows.", err=True)
