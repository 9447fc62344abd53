"""Non-split counts at splice sites."""

from dataclasses import replace

from splicery.storage.formats.count_tables.range_table import RangeTable
from splicery.storage.formats.count_tables.rows import COORDINATES, CountRows
from splicery.storage.formats.count_tables.source import CountTable


def with_sites(counts: CountTable, table: RangeTable, rows: CountRows) -> CountTable:
    """Add the rows read from a table of sites, unless no sample of that table has a read."""
    # FRASER needs the table, so cohorts with split counts alone fill it with zeros.
    if not (rows.counts > 0).any() and not _has_reads(table):
        return counts
    # One boundary is listed twice when it is both a donor and an acceptor.
    rows = rows.without_copies()
    sites = rows.coordinates[COORDINATES].reset_index(drop=True)
    rows.refuse((sites["end"] != sites["start"] + 1).to_numpy(), "a site must be two bases wide")
    sites = sites.drop(columns="end").rename(columns={"start": "position"})
    return replace(counts, sites=sites, nonsplit=rows.counts)


def _has_reads(table: RangeTable) -> bool:
    return any((counts > 0).any() for _, counts in table.batches(table.samples))
