"""The commands for genotypes and sample identity."""

from typing import Any

import typer

from splicery.cli import options as groups
from splicery.cli.app import Store, open_cohort
from splicery.cli.options import option_group, with_options

commands = typer.Typer()

# fmt: off
GENOTYPES = option_group(
    "Genotypes",
    dna=(list[str], "--dna", "VCF", "DNA genotypes, for identities and findings; repeatable."),
    fit=(str, "--fit", "sample|pooled|FILE", "A fit each (default), one for all, or a saved one."),
    frequencies=(str, "--frequencies", "VCF", "Take the priors' AF from here first."),
    exclude=(str, "--exclude", "BED", "Mark the sites in these regions."),
    min_depth=(int, "--min-depth", "N", "Fragments that a call needs. Default: 10."),
    min_probability=(float, "--min-probability", "P", "What a call must exceed. Default: 0.99."),
)
# fmt: on


@commands.command()
@with_options(GENOTYPES, groups.CLUSTER)
def genotype(store: Store, **options: Any) -> None:
    """Call genotypes from the RNA, and check for swaps, duplicates and contamination."""
    cohort, given = open_cohort(store, options)
    cohort.genotype(**given)
    lines = cohort.status().stages
    typer.echo(f"{lines['genotypes']}\n{lines['identity']}")
