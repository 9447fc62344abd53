"""LeafCutter's count tables: perind_numers, and perind with its k/n fractions."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import pandas as pd
import pyarrow.compute as pc

from splicery.storage import files
from splicery.storage.array_types import Ints
from splicery.storage.formats.count_tables.matrix import (
    Cells,
    Matrix,
    aligned_header,
    sample_columns,
    split_cells,
)
from splicery.storage.formats.count_tables.rows import Head, coordinates, gathered
from splicery.storage.formats.count_tables.source import CountSource, CountTable
from splicery.storage.formats.lines import as_bools, captured, matches
from splicery.storage.formats.reading import mistake

_ID = r"^(?P<contig>.+?):(?P<start>\d+):(?P<end>\d+)(?P<cluster>:.*)?$"
_ROW = re.compile(r'"?[^\s,;"]+:\d+:\d+(?::[^\s,;"]*)?"?([\t ,;])')


def recognise(location: str, head: Head) -> CountSource | None:
    if _ROW.match(next(iter(head.values()))):
        raise mistake(location, "needs a header line with the samples' names")
    for (line, header_text), (_, row_text) in pairwise(head.items()):
        if row := _ROW.match(row_text):
            separator = row[1]
            header = aligned_header(*(split_cells(t, separator) for t in (header_text, row_text)))
            names = {column: name for column, name in enumerate(header) if column and name}
            samples = sample_columns(location, line, names)
            return CountSource(
                location,
                "leafcutter",
                files.identity(location),
                tuple(samples),
                complete=False,
                reader=partial(_read, Matrix(location, separator, line, len(header), samples)),
                coordinates_certain=False,
            )
    return None


def _read(matrix: Matrix, samples: Sequence[str]) -> CountTable:
    rows = gathered(matrix.location, _batches(matrix, samples))
    return CountTable(rows.junctions(), rows.counts)


def _batches(matrix: Matrix, samples: Sequence[str]) -> Iterator[tuple[pd.DataFrame, Ints]]:
    for lines, (ids,), cells in matrix.batches([0], samples):
        parsed = pc.extract_regex(ids, _ID)
        lines.refuse(as_bools(parsed.is_null()), "the id must be like chr1:100:200:clu_1_+", ids)
        contig, before, after, cluster = parsed.flatten()
        strand = lines.strands(captured(cluster, "[_:](?P<strand>[-+])(?::|$)").fill_null("."))
        # Most writers give the exon bases on either side of the intron.
        start, end = lines.span(before, after, minimum=0)
        yield coordinates(lines, contig, start + 1, end - 1, strand), _numerators(cells)


def _numerators(cells: Cells) -> Ints:
    is_fraction = matches(cells.text, "/")
    if not is_fraction.any():
        return cells.counts()
    cells.places.refuse(matches(cells.text, "^/|/$|/.*/"), "a fraction must be k/n", cells.text)
    # A cell that is no fraction, such as NA, stands for both its parts.
    parts = pc.split_pattern(cells.text, "/")
    offsets = parts.offsets.to_numpy()
    k, n = (
        replace(cells, text=parts.flatten().take(places)).counts()
        for places in (offsets[:-1], offsets[1:] - 1)
    )
    cells.places.refuse((k > n).T.ravel(), "a count must not exceed its total", cells.text)
    return k
