"""The commands for confounder correction and differential splicing."""

from typing import Annotated, Any

import typer
from typer import Argument, Option

from splicery.cli import options as groups
from splicery.cli.app import Store, open_cohort
from splicery.cli.options import option_group, with_options

commands = typer.Typer()

# fmt: off
CORRECTION = option_group(
    "Correction",
    confounders=(list[str], "--confounders", "COLUMN", "A sheet column to remove; repeatable."),
    keep=(list[str], "--keep", "COLUMN", "A sheet column to preserve; repeatable."),
    unknown=(int, "--unknown", "K", "Also learn and remove so many factors. Default: 0."),
    reference=(
        list[str], "--reference", "COLUMN=VALUE", "Correct to this batch. Default: the average."),
    controls=(str, "--controls", "COLUMN=VALUE", "Fit on these samples only, and correct all."),
    method=(str, "--method", "NAME", "splicery (default) or moccasin."),
    scale=(str, "--scale", "NAME", "linear (default) or stzl."),
    replicates=(int, "--replicates", "N", "Also correct so many Poisson draws of the counts."),
    seed=(int, "--seed", "N", "Another seed gives other draws. Default: 0."),
) | option_group(
    "Single settings of the correction (defaults depend on --method)",
    weighted=(bool, "--weighted/--unweighted", "", "Weigh samples by their depth."),
    shrink=(bool, "--shrink/--no-shrink", "", "Shrink effects by a prior learned across LSVs."),
    partial=(bool, "--partial/--no-partial", "", "Correct an LSV that some batch does not cover."),
    min_coverage=(float, "--min-coverage", "N", "Reads that a sample needs at some junction."),
    probe_share=(
        float, "--probe-share", "S", "Learn factors from LSVs covered in this share of samples."),
)
LSVS = option_group(
    "LSVs (the store remembers them)",
    introns=(bool, "--introns/--no-introns", "", "Include retained introns. Default: yes."),
    table=(str, "--table", "FILE", "Your own count table, in place of the store's counts."),
    sheet=(str, "--sheet", "FILE", "The table's samples and their covariates."),
    group_by=(str, "--group-by", "COLUMN", "The column that groups its rows. Default: lsv_id."),
    replicate_tables=(
        list[str], "--replicate-table", "FILE", "A replicate of the table; repeatable."),
)
# fmt: on


@commands.command()
@with_options(LSVS, groups.CLUSTER)
def lsvs(store: Store, **options: Any) -> None:
    """Build the local splicing variations (LSVs), or take them from your own count table."""
    cohort, given = open_cohort(store, options)
    cohort.lsvs(**given)
    typer.echo(f"LSVs: {cohort.status().stages['LSVs']}")


@commands.command()
@with_options(CORRECTION, LSVS, groups.CLUSTER)
def correct(store: Store, **options: Any) -> None:
    """Remove batch effects and other confounders from the PSI of every LSV."""
    cohort, given = open_cohort(store, options)
    with cohort:
        if source := {name: given.pop(name) for name in LSVS if name in given}:
            cohort.lsvs(**source)
        variance = cohort.correct(**given)
    typer.echo(f"{cohort.status().stages['correction']}\n\nVariance of PSI explained:")
    typer.echo(variance.to_string(index=False, float_format="{:.1%}".format))


@commands.command()
@with_options(groups.CLUSTER)
def differential(
    store: Store,
    column: Annotated[str, Argument(metavar="COLUMN", help="The sheet's column of the groups.")],
    a: Annotated[str, Argument(metavar="A", help="The first group's value in it.")],
    b: Annotated[str, Argument(metavar="B", help="The second's. deltaPsi is B less A.")],
    threshold: Annotated[float, Option(help="`probability` is of a larger |deltaPsi|.")] = 0.2,
    corrected: Annotated[
        bool | None, Option("--corrected/--raw", help="Default: corrected, if the store has that.")
    ] = None,
    **options: Any,
) -> None:
    """Find the LSVs that are spliced differently in two groups of samples."""
    cohort, _ = open_cohort(store, options)
    cohort.differential(column, a, b, threshold=threshold, corrected=corrected)
    typer.echo(cohort.status().stages["comparison"])
