"""Regions in a BED file."""

import pandas as pd
import pyarrow.compute as pc

from splicery.storage.files import Location
from splicery.storage.formats.lines import Lines, matches, read_lines
from splicery.storage.formats.reading import mistake

_NOT_A_REGION = r"(?i)^(#|track\s|browser\s|\w+\s+\w*start\s)"


def read_regions(location: Location) -> pd.DataFrame:
    """contig, start and end, 1-based and inclusive."""
    batches = (lines.where(~matches(lines.text, _NOT_A_REGION)) for lines in read_lines(location))
    tables = list(map(_regions, filter(None, batches)))
    if not tables:
        raise mistake(location, "has no regions")
    return pd.concat(tables, ignore_index=True)


def _regions(lines: Lines) -> pd.DataFrame:
    tabbed = pc.replace_substring_regex(pc.utf8_trim_whitespace(lines.text), r"\s+", "\t")
    expected = "a BED line needs a contig, a start and an end, separated by tabs"
    contig, starts, ends = Lines(lines.location, tabbed, lines.numbers).fields(3, expected)
    start, end = lines.span(starts, ends, minimum=0)
    return pd.DataFrame({"contig": contig.to_pandas(), "start": start + 1, "end": end})
