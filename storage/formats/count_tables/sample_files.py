"""What the formats with one file a sample have in common."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from splicery.storage import files
from splicery.storage.array_types import Ints
from splicery.storage.formats.count_tables.rows import Head, gathered
from splicery.storage.formats.count_tables.source import CountSource, CountTable
from splicery.storage.formats.lines import Lines, matches, read_lines
from splicery.storage.formats.reading import file_name, unpacked_name

Parser = Callable[[Lines], tuple[pd.DataFrame, Ints]]

_NOT_A_RECORD = r"^(#|track |browser |chrom\tstart\t)"
_USUAL_NAME = re.compile(r"(SJ\.out\.tab|SJ\.tab|\.juncs?|\.bed)$", re.IGNORECASE)
_USUAL_SUFFIXES = re.compile(
    r"([._-]?(SJ\.out\.tab|SJ\.tab|Aligned(\.sortedByCoord)?\.out)"
    r"|(^|[._])(junctions|juncs?)|\.(bed|txt|tsv|tab|out|bam|cram|sorted))+$",
    re.IGNORECASE,
)


def has_usual_name(name: str) -> bool:
    return bool(_USUAL_NAME.search(unpacked_name(name)))


def first_record(head: Head) -> str:
    return next((text for text in head.values() if not re.match(_NOT_A_RECORD, text)), "")


def sample_source(
    location: str, format_name: str, parse: Parser, *, coordinates_certain: bool = True
) -> CountSource:
    sample = _USUAL_SUFFIXES.sub("", unpacked_name(location))
    return CountSource(
        location,
        format_name,
        files.identity(location),
        (sample or file_name(posixpath.dirname(files.redacted(location))),),
        complete=True,
        reader=partial(_read, location, parse),
        coordinates_certain=coordinates_certain,
    )


def _read(location: str, parse: Parser, samples: Sequence[str]) -> CountTable:
    batches = (lines.where(~matches(lines.text, _NOT_A_RECORD)) for lines in read_lines(location))
    rows = gathered(location, map(parse, filter(None, batches)))
    # Files made from GTEx's tables list a junction once for each of its genes.
    rows = rows.without_copies()
    has_reads = rows.counts[:, 0] > 0
    junctions = rows.junctions()[has_reads].reset_index(drop=True)
    return CountTable(junctions, rows.counts[has_reads].repeat(len(samples), axis=1))
