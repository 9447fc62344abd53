"""Conservation at variants, from bigWig files."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pybigtools

from splicery.storage import files
from splicery.storage.array_types import Floats, Ints
from splicery.storage.files import Location
from splicery.storage.formats.contigs import contig_key
from splicery.storage.formats.fasta import padded_ranges
from splicery.storage.formats.reading import mistake


class Track:
    def __init__(self, location: Location) -> None:
        self.location = files.absolute(location)
        with self._open() as track:
            self.lengths: dict[str, int] = track.chroms()
        self._name_of_key = {contig_key(name): name for name in self.lengths}

    def stretches(self, contig: str, starts: Ints, ends: Ints) -> Floats:
        """The values in half-open ranges, end to end; NaN where there is none."""
        name = self._name_of_key.get(contig_key(contig), "")
        values, at = np.full((ends - starts).sum(), np.nan), 0
        with self._open() as track:
            for before, start, end, after in padded_ranges(starts, ends, self.lengths.get(name, 0)):
                within = values[at + before : at + before + end - start]
                for first, last, value in track.records(name, start, end) if end > start else ():
                    within[max(first - start, 0) : last - start] = value
                at += before + end - start + after
        return values

    @contextmanager
    def _open(self) -> Iterator[Any]:
        with files.open_input(self.location) as stream:
            try:
                yield pybigtools.open(stream)
            except (pybigtools.BBIReadError, ValueError) as error:
                raise mistake(self.location, f"cannot be read as bigWig ({error})") from error
