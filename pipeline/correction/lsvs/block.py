"""The counts of some whole LSVs in memory, and their PSI."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from splicery.pipeline.jit import in_place
from splicery.pipeline.search import run_starts
from splicery.storage.array_types import Array, Bools, Floats, Ints

QUANTIFIABLE_READS = 10
"""MAJIQ quantifies an LSV in a sample if one of its connections has this many reads."""
_PIECE_CELLS = 1 << 16


class Ratios(NamedTuple):
    """All are 0 where an LSV has no reads in a sample, or lacks a count."""

    psi: Floats
    totals: Floats
    peaks: Floats
    """The reads of each LSV's deepest connection."""


@dataclass(frozen=True)
class Block:
    starts: Ints
    """Each LSV's first row, and then the number of rows."""
    counts: Floats
    """Connections by samples, as float32. NaN is missing."""

    @classmethod
    def of(cls, sizes: Ints | Sequence[int], counts: Array) -> "Block":
        return cls(
            np.append(0, np.cumsum(sizes, dtype=int)), np.ascontiguousarray(counts, np.float32)
        )

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    @cached_property
    def ratios(self) -> Ratios:
        shape = (len(self.sizes), self.counts.shape[1])
        ratios = Ratios(np.empty(self.counts.shape), np.zeros(shape), np.zeros(shape))
        _divide(self.starts, self.counts, *ratios)
        return ratios

    def covered(self, min_reads: float) -> Bools:
        return self.ratios.peaks >= min_reads

    def spread(self, by_lsv: Array) -> Array:
        """Each LSV's value, for each of its connections."""
        return np.repeat(by_lsv, self.sizes, axis=0)

    def take(self, chosen: Bools) -> "Block":
        return Block.of(self.sizes[chosen], self.counts[self.spread(chosen)])

    def of_samples(self, columns: Ints) -> "Block":
        return Block(self.starts, self.counts.take(columns, axis=1))

    def pieces(self) -> Iterator[tuple[slice, slice, "Block"]]:
        """The LSVs, rows and counts of pieces that stay in the processor's cache."""
        piece_of = self.starts[:-1] * self.counts.shape[1] // _PIECE_CELLS
        cuts = [*np.flatnonzero(run_starts(piece_of)).tolist(), len(piece_of)]
        for first, stop in pairwise(cuts):
            starts = self.starts[first : stop + 1]
            rows = slice(int(starts[0]), int(starts[-1]))
            yield slice(first, stop), rows, Block(starts - starts[0], self.counts[rows])


@in_place
def _divide(starts: Ints, counts: Floats, psi: Floats, totals: Floats, peaks: Floats) -> None:
    for lsv in range(len(totals)):
        total, peak = totals[lsv], peaks[lsv]
        for row in range(starts[lsv], starts[lsv + 1]):
            for sample in range(len(total)):
                total[sample] += counts[row, sample]
                peak[sample] = max(peak[sample], counts[row, sample])
        for sample in range(len(total)):
            is_known = total[sample] > 0
            total[sample] = total[sample] if is_known else 0.0
            peak[sample] = peak[sample] if is_known else 0.0
        for row in range(starts[lsv], starts[lsv + 1]):
            for sample in range(len(total)):
                share = counts[row, sample] / total[sample]
                psi[row, sample] = share if total[sample] > 0 else 0.0
