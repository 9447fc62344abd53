"""A folder with FRASER's raw tables: junction_counts, and perhaps site_counts."""

from collections.abc import Sequence
from functools import partial

from splicery.storage.formats.count_tables.folders import identity_of, table_named
from splicery.storage.formats.count_tables.range_table import RangeTable, open_range_table
from splicery.storage.formats.count_tables.sites import with_sites
from splicery.storage.formats.count_tables.source import CountSource, CountTable


def recognise(folder: str, names: list[str]) -> CountSource | None:
    if (junction_file := table_named(folder, names, "junction_counts")) is None:
        return None
    junctions = open_range_table(junction_file)
    locations, reader = [junction_file], junctions.junction_counts
    if site_file := table_named(folder, names, "site_counts"):
        sites = open_range_table(site_file)
        sites.check_same_samples(junctions)
        locations, reader = [junction_file, site_file], partial(_read, junctions, sites)
    identity = identity_of(locations)
    return CountSource(folder, "fraser", identity, junctions.samples, complete=True, reader=reader)


def _read(junctions: RangeTable, sites: RangeTable, samples: Sequence[str]) -> CountTable:
    return with_sites(junctions.junction_counts(samples), sites, sites.rows(samples))
