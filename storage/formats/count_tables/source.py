"""What every format of counts is read into."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from splicery.storage.array_types import Ints
from splicery.storage.errors import some_of
from splicery.storage.formats.reading import mistake


@dataclass(frozen=True)
class CountTable:
    """Counts as int32 [rows, samples], in the file's row order. An NA cell is `MISSING`."""

    junctions: pd.DataFrame
    """contig, start, end (the first and last intron base), strand, and gene if it is given."""
    split: Ints
    left_total: Ints | None = None
    """All split reads at each junction's left splice site, where the rows cannot give the sum."""
    right_total: Ints | None = None
    sites: pd.DataFrame | None = None
    """contig, position (the first of the two bases across the boundary), strand."""
    nonsplit: Ints | None = None


@dataclass(frozen=True)
class CountSource:
    """A file or folder of counts that has been recognised but not yet read."""

    location: str
    format: str
    identity: str
    """Changes whenever one of the files does."""
    samples: tuple[str, ...]
    complete: bool
    """Whether a junction that is not listed has no reads. Otherwise its count is unknown."""
    reader: Callable[[Sequence[str]], CountTable] = field(repr=False, compare=False)
    coordinates_certain: bool = True
    """If not, the file's writer may have meant either end to be one base further."""
    sheet: str | None = None

    def read(self, samples: Sequence[str]) -> CountTable:
        """The counts of these samples, in this order. No other column is kept in memory."""
        if absent := sorted(set(samples).difference(self.samples)):
            raise mistake(self.location, f"has no sample {some_of(absent)}")
        return self.reader(samples)
