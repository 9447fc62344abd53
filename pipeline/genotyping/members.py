"""The samples that have allele counts, from their reads or from imported tables."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from splicery.pipeline import tiling
from splicery.storage import schema
from splicery.storage.array_types import Array, Ints
from splicery.storage.dataset import Dataset
from splicery.storage.formats.small_tables import column_key
from splicery.storage.formats.snp_sites import BASES
from splicery.storage.release import Release
from splicery.storage.store import Store

IMPORTS = "allele_imports"
IMPORT_COLUMNS = (
    schema.sample_id,
    schema.gt_import_alleles,
    schema.gt_import_file,
    schema.gt_import_dna,
)


@dataclass(frozen=True)
class Member:
    name: str
    alleles: str
    """Key under `alleles/`."""
    file: str
    """Identity of the imported table; empty for counts from reads."""
    dna: str
    """The name of its DNA sample, where a sheet gives one."""

    @property
    def expected_dna(self) -> str:
        return self.dna or self.name


def imported_members(store: Store, release: Release) -> dict[str, Member]:
    if IMPORTS not in release.results:
        return {}
    imports = store.get(IMPORTS, release.results[IMPORTS])
    rows = zip(*map(imports.read, IMPORT_COLUMNS), strict=True)
    return {row[0]: Member(*row) for row in rows}


def members_of(store: Store, release: Release) -> list[Member]:
    """In the cohort's order, then those with alleles only. Reads come before a table."""
    imported, members = imported_members(store, release), []
    for sample in release.samples:
        table, dna = imported.pop(sample.name, None), dna_name(sample.covariates)
        if sample.alleles:
            members.append(Member(sample.name, sample.alleles, "", dna))
        elif table:
            members.append(Member(sample.name, table.alleles, table.file, dna or table.dna))
    return members + list(imported.values())


def dna_name(covariates: dict[str, str]) -> str:
    given = (value for column, value in covariates.items() if column_key(column) == "dnaid")
    return next((value for value in given if value != "NA"), "")


def base_codes(bases: Array) -> Ints:
    """0 to 3 for A, C, G and T, and -1 for anything else."""
    return pd.Index(BASES).get_indexer(pd.Index(bases.ravel())).reshape(bases.shape)


def allele_blocks(store: Store, keys: Sequence[str]) -> list[list[Dataset]]:
    """The allele counts with these keys, a block for each task."""
    found = store.get_all("alleles", keys)
    return [found[span] for span in tiling.spans(len(keys), tiling.block_samples(0, len(keys)))]


def read_alleles(block: Iterable[Dataset]) -> Iterator[tuple[str, Ints, Ints]]:
    """For each sample: its panel, its covered variants, and counts by base, strand and variant."""
    for alleles in block:
        table = alleles.read(schema.allele_counts)
        yield alleles.attrs["panel"], table[0], table[1:].reshape(len(BASES), 2, table.shape[1])


def write_alleles(alleles: Dataset, panel: str, variants: Ints, counts: Ints) -> None:
    """Store counts by base and variant that do not tell the strands apart."""
    table = np.zeros((len(schema.allele_counts.fields), len(variants)), np.int32)
    table[0], table[1::2] = variants, counts
    alleles.put(schema.allele_counts, table)
    alleles.finish(panel=panel)
