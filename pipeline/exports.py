"""Every table that can leave the store, by name."""

from collections.abc import Callable

from splicery.pipeline.counting.tables import CountTables
from splicery.pipeline.export_options import Batches, ExportOptions
from splicery.pipeline.genotyping import tables as genotyping
from splicery.pipeline.outliers.tables import Query, result_tables
from splicery.pipeline.status import sample_table
from splicery.storage import files
from splicery.storage.errors import SpliceryError
from splicery.storage.formats.gene_panel import read_gene_panels
from splicery.storage.formats.writers import write_table
from splicery.storage.store import Store


def _counts(store: Store, options: ExportOptions) -> CountTables:
    return CountTables(store, options.selection, options.min_count or 0)


def _results(store: Store, options: ExportOptions, *, by_gene: bool) -> Batches:
    panels = [panel for location in options.panels for panel in read_gene_panels(location)]
    return result_tables(store, Query(by_gene, options.cutoffs, options.selection, panels))


def _samples(store: Store, options: ExportOptions) -> Batches:
    table = sample_table(store, store.latest())
    yield table.iloc[options.selection.columns(table["sample"].to_numpy())]


TABLES: dict[str, Callable[[Store, ExportOptions], Batches]] = {
    "samples": _samples,
    "junctions": lambda store, options: _counts(store, options).junctions(),
    "sites": lambda store, options: _counts(store, options).sites(),
    "outliers": lambda store, options: _results(store, options, by_gene=False),
    "genes": lambda store, options: _results(store, options, by_gene=True),
    **genotyping.TABLES,
}


def batches(store: Store, table: str, options: ExportOptions) -> Batches:
    if table not in TABLES:
        raise SpliceryError(f"there is no table {table!r}; choose from {', '.join(TABLES)}")
    return TABLES[table](store, options)


def export(store: Store, table: str, output: files.Location, options: ExportOptions) -> int:
    if table in genotyping.WRITERS:
        return genotyping.WRITERS[table](store, output, options)
    return write_table(batches(store, table, options), output)
