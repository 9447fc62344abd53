"""The task that writes a part for some samples of a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from splicery.pipeline.contigs import UNKNOWN_LENGTH
from splicery.pipeline.counting.imports.shift import Shift
from splicery.storage import files, schema
from splicery.storage.array_types import Ints
from splicery.storage.dataset import Table
from splicery.storage.errors import SpliceryError
from splicery.storage.formats.contigs import contig_order
from splicery.storage.formats.count_tables import CountSource, CountTable
from splicery.storage.store import Store


@dataclass(frozen=True)
class TableBlock:
    source: CountSource
    shift: Shift
    parts: dict[str, str]
    """The key of each sample's part, by its name in the table."""
    labels: str


def write_parts(store: Store, block: TableBlock) -> None:
    table = block.source.read(list(block.parts))
    frames = [table.junctions] if table.sites is None else [table.junctions, table.sites]
    names = pd.Index(
        sorted({name for f in frames for name in f["contig"].unique()}, key=contig_order)
    )
    junctions, order = _sorted_junctions(table, names, block.shift)
    genes = table.junctions["gene"].to_numpy(object)[order] if "gene" in table.junctions else None
    if genes is not None:
        labels = store.draft("labels", block.labels)
        labels.put(schema.contig_name, names.to_numpy(object))
        labels.put_table(schema.labelled, junctions)
        labels.put(schema.label, genes)
        labels.finish()
    if table.sites is not None:
        sites = {name: table.sites[name].to_numpy() for name in ("position", "strand")}
        sites["contig"] = names.get_indexer(table.sites["contig"])

    for column, (sample, key) in enumerate(block.parts.items()):
        part, counts = store.draft("samples", key), table.split[order, column]
        if not (counts > 0).any():
            raise SpliceryError(f"{files.redacted(block.source.location)}: {sample} has no reads")
        listed = np.flatnonzero(counts != (0 if block.source.complete else schema.MISSING))
        rows = {name: values[listed] for name, values in junctions.items()}
        part.put_table(schema.part_junctions, rows | {"count": counts[listed], "tags": 0 * listed})
        if table.left_total is not None and table.right_total is not None:
            totals = [each[order[listed], column] for each in (table.left_total, table.right_total)]
            part.put(schema.part_totals, np.array(totals))
        if table.nonsplit is not None:
            part.put_table(schema.part_sites, sites | {"count": table.nonsplit[:, column]})
        part.finish(
            sample=sample,
            source=block.source.identity,
            format=block.source.format,
            complete=block.source.complete,
            contigs=[(index, name, UNKNOWN_LENGTH) for index, name in enumerate(names)],
            labels=None if genes is None else block.labels,
        )


def _sorted_junctions(
    table: CountTable, names: "pd.Index[str]", shift: Shift
) -> tuple[Table, Ints]:
    junctions = {
        "contig": names.get_indexer(pd.Index(table.junctions["contig"])),
        "start": table.junctions["start"].to_numpy() + shift[0],
        "end": table.junctions["end"].to_numpy() + shift[1],
        "strand": table.junctions["strand"].to_numpy(),
    }
    order = np.lexsort(list(junctions.values())[::-1])
    return {name: values[order] for name, values in junctions.items()}, order
