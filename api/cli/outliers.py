"""The commands of the outlier stage."""

from typing import Annotated, Any

import typer
from typer import Option

from splicery.cli import options as groups
from splicery.cli.app import Output, Store, open_cohort
from splicery.cli.options import with_options

commands = typer.Typer()


@commands.command()
@with_options(groups.OUTLIERS, groups.CLUSTER)
def outliers(store: Store, **options: Any) -> None:
    """Find splicing outliers."""
    cohort, given = open_cohort(store, options)
    typer.echo("\n".join(map(str, cohort.fit_outliers(**given).fits)))


@commands.command()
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

    cohort, given = open_cohort(store, options)
    # Lazily, so that a bad file name is refused before the work.
    write_table((cohort.power(rate=rate, seed=seed, **given) for _ in range(1)), output)
