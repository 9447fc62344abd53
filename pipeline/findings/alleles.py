"""What identifies an allele, whichever file it comes from, and when it is rare."""

import numpy as np
import pandas as pd

from splicery.pipeline.contigs import Contigs
from splicery.pipeline.counting.panel import read_panel
from splicery.storage import schema
from splicery.storage.array_types import Bools, Floats, Ints
from splicery.storage.formats.snp_sites import split_alleles
from splicery.storage.loci import locus
from splicery.storage.release import Release
from splicery.storage.store import Store

ALLELE = ["locus", "ref", "alt"]
RARE_FREQUENCY = 0.05
FEW_CARRIERS = 2
"""So many are rare in any cohort, however small."""


def located(table: pd.DataFrame, contigs: Contigs, contig: str, position: str) -> pd.DataFrame:
    """The table with `locus`, from the columns of these names. Unknown contigs are left out."""
    codes, names = pd.factorize(table[contig])
    loci = locus(contigs.indexes(names)[codes], table[position].to_numpy(np.int64))
    return table.assign(locus=loci).astype({"ref": "str", "alt": "str"})[loci >= 0]


def typed(tables: list[pd.DataFrame], types: dict[str, str]) -> pd.DataFrame:
    """These columns of any number of tables, even none."""
    parts = [table[list(types)] for table in tables] or [pd.DataFrame(columns=list(types))]
    return pd.concat(parts, ignore_index=True).astype(types)


def spans_of(alleles: pd.DataFrame) -> tuple[Ints, Ints]:
    """The loci of the first and last base of REF."""
    first = alleles["locus"].to_numpy(np.int64)
    return first, first + alleles["ref"].str.len().to_numpy(np.int64) - 1


def passes_filters(alleles: pd.DataFrame) -> "pd.Series[bool]":
    return alleles["filter"].isin(["PASS", "."])


def population_frequency(
    store: Store, release: Release, contigs: Contigs, alleles: pd.DataFrame
) -> Floats:
    """Each allele's AF in the VCF of sites, or NaN."""
    if release.panel is None:
        return np.full(len(alleles), np.nan)
    panel = store.get("panels", release.panel)
    loci = locus(panel.read(schema.variant_contig), panel.read(schema.variant_position))
    rows = np.flatnonzero(np.isin(Contigs.of(panel).translate(loci, contigs), alleles["locus"]))
    known = located(split_alleles(read_panel(panel, rows).sites), contigs, "contig", "position")
    found = alleles[ALLELE].merge(known.drop_duplicates(ALLELE), how="left", on=ALLELE)
    return found["frequency"].to_numpy(float).round(6)


def is_rare(alleles: pd.DataFrame) -> Bools:
    """From `carriers`, their `copies`, the samples `genotyped`, and the `populationAF`."""
    is_infrequent = alleles["copies"] / (2 * alleles["genotyped"]) < RARE_FREQUENCY
    in_cohort = is_infrequent | (alleles["carriers"] <= FEW_CARRIERS)
    return (in_cohort & ~(alleles["populationAF"] >= RARE_FREQUENCY)).to_numpy(bool)
