"""The folder that DROP exports. It lists annotated introns only, with their denominators."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from splicery.storage.array_types import Ints
from splicery.storage.formats.count_tables.folders import identity_of, table_named
from splicery.storage.formats.count_tables.range_table import RangeTable, open_range_table
from splicery.storage.formats.count_tables.rows import COORDINATES, CountRows
from splicery.storage.formats.count_tables.sites import with_sites
from splicery.storage.formats.count_tables.source import CountSource, CountTable
from splicery.storage.formats.reading import file_name, mistake
from splicery.storage.schema import MISSING

TABLES = ("k_j_counts", "n_psi5_counts", "n_psi3_counts", "k_theta_counts", "n_theta_counts")


def recognise(folder: str, names: list[str]) -> CountSource | None:
    found = {stem: table_named(folder, names, stem) for stem in TABLES}
    locations = [location for location in found.values() if location]
    if not locations:
        return None
    if absent := [f"{stem}.tsv.gz" for stem, location in found.items() if not location]:
        raise mistake(folder, f"looks like a DROP export, but lacks {', '.join(absent)}")
    tables = [open_range_table(location) for location in locations]
    for table in tables[1:]:
        table.check_same_samples(tables[0])
    return CountSource(
        folder,
        "drop",
        identity_of(locations),
        tables[0].samples,
        complete=False,
        reader=partial(_read, tables),
        sheet=table_named(folder, names, "sampleAnnotation"),
    )


def _read(tables: list[RangeTable], samples: Sequence[str]) -> CountTable:
    k_j, n_psi5, n_psi3, k_theta, n_theta = tables
    split, nonsplit = k_j.rows(samples), k_theta.rows(samples)
    junctions = split.junctions()
    left, right = (_totals(split, table.rows(samples)) for table in (n_psi5, n_psi3))
    _totals(nonsplit, n_theta.rows(samples))
    # On the minus strand the donor is the right-hand site.
    is_minus = junctions["strand"].to_numpy() < 0
    left[is_minus], right[is_minus] = right[is_minus], left[is_minus]
    return with_sites(CountTable(junctions, split.counts, left, right), k_theta, nonsplit)


def _totals(k: CountRows, n: CountRows) -> Ints:
    """The counts of a table of denominators, checked against its numerators."""
    k_name = file_name(k.location)
    if len(n.counts) != len(k.counts):
        raise mistake(n.location, f"has {len(n.counts):,} rows, but {k_name} has {len(k.counts):,}")
    for name in COORDINATES:
        differs = np.asarray(n.coordinates[name].array != k.coordinates[name].array)
        n.refuse(differs, f"the {name} differs from that in the same row of {k_name}")
    is_short = (n.counts < k.counts) & (n.counts != MISSING)
    n.refuse(is_short.any(axis=1), f"a total is smaller than its count in {k_name}")
    return n.counts
