"""Which junctions a block of samples has, and how often.

A census is a packed table, sorted by low and tail. A tail is 4 * the end + strand + 1.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from splicery.pipeline.counting.cohort.part import IMPORTED, SIGNS, UNSTRANDED, Junctions, Part
from splicery.pipeline.counting.cohort.references import References
from splicery.pipeline.counting.cohort.strandedness import infer_strandedness
from splicery.pipeline.jit import kernel
from splicery.storage import schema
from splicery.storage.array_types import Ints
from splicery.storage.dataset import Appender, Dataset
from splicery.storage.loci import MAX_POSITION, locus
from splicery.storage.release import Sample

LOW, TAIL, SAMPLES, MAX_COUNT, TAGS, WIDTH = range(6)
CHUNK_ROWS = 1 << 17


@dataclass(frozen=True)
class SampleSummary:
    strand: str
    inferred: str | None
    forward_share: float
    split_reads: int
    has_nonsplit: bool


@dataclass(frozen=True)
class BlockCensus:
    dataset: Dataset
    contig_starts: Ints
    samples: list[SampleSummary]

    def read(self, contigs: slice) -> Ints:
        rows = slice(int(self.contig_starts[contigs.start]), int(self.contig_starts[contigs.stop]))
        return self.dataset.read(schema.census, slice(None), rows)


def take_census(
    references: References, block: tuple[Dataset, Sequence[Sample], Sequence[Dataset]]
) -> BlockCensus:
    scratch, samples, parts = block
    opened, summaries = references.open(), []

    def rows_of(sample: Sample, stored: Dataset) -> Ints:
        part = Part(stored, references.contigs)
        inferred, share = None, math.nan
        if not sample.imported:
            inferred, share = infer_strandedness(part.junctions, opened)
        strand = IMPORTED if sample.imported else sample.strand or inferred or UNSTRANDED
        split_reads = int(part.junctions.counts.clip(0).sum(dtype=np.int64))
        summaries.append(SampleSummary(strand, inferred, share, split_reads, part.has_nonsplit))
        return _census_of_sample(part.junctions, SIGNS[strand])

    rows = merge_all(map(rows_of, samples, parts))
    appender = Appender(scratch, schema.census, CHUNK_ROWS)
    appender.append(rows)
    appender.close()
    contig_loci = locus(np.arange(len(references.contigs.names) + 1), 0)
    return BlockCensus(scratch, np.searchsorted(rows[LOW], contig_loci), summaries)


def merge_all(censuses: Iterable[Ints]) -> Ints:
    """Merges like with like, as a merge sort does, so that few rows are copied often."""
    stack: list[Ints] = []
    for rows in censuses:
        while stack and stack[-1].size <= 2 * rows.size:
            rows = _merge(stack.pop(), rows)
        stack.append(rows)
    return reduce(_merge, reversed(stack))


@kernel
def _census_of_sample(junctions: Junctions, sign: int) -> Ints:
    lows, highs, strands, counts, tags = junctions
    rows = np.empty((WIDTH, len(lows)), np.int64)
    first = size = 0
    while first < len(lows):
        last = first + 1
        while last < len(lows) and lows[last] == lows[first] and highs[last] == highs[first]:
            last += 1
        for strand in range(-1, 2):
            count = tagged = listed = 0
            for entry in range(first, last):
                if strands[entry] * sign == strand and counts[entry] >= 0:
                    count, tagged, listed = count + counts[entry], tagged + tags[entry], 1
            if listed:
                rows[LOW, size] = lows[first]
                rows[TAIL, size] = (highs[first] & MAX_POSITION) << 2 | strand + 1
                rows[SAMPLES, size], rows[MAX_COUNT, size] = count > 0, count
                rows[TAGS, size] = tagged
                size += 1
        first = last
    return rows[:, :size].copy()


@kernel
def _merge(left: Ints, right: Ints) -> Ints:
    places, size = _places(left, right)
    rows = np.zeros((WIDTH, size), np.int64)
    for column in range(WIDTH):
        merged, is_summed = rows[column], column in (SAMPLES, TAGS)
        for row in range(left.shape[1]):
            merged[places[row]] = left[column, row]
        for row in range(right.shape[1]):
            place, value = places[left.shape[1] + row], right[column, row]
            merged[place] = merged[place] + value if is_summed else max(merged[place], value)
    return rows


@kernel
def _places(left: Ints, right: Ints) -> tuple[Ints, int]:
    """Where each row of `left`, and then of `right`, goes in their union; and its size."""
    lefts, rights = left.shape[1], right.shape[1]
    places = np.empty(lefts + rights, np.int32)
    at = other = size = 0
    while at < lefts or other < rights:
        if at < lefts and other < rights:
            order = (left[LOW, at] - right[LOW, other]) or (left[TAIL, at] - right[TAIL, other])
        else:
            order = 1 if at == lefts else -1
        if order <= 0:
            places[at] = size
        if order >= 0:
            places[lefts + other] = size
        at, other, size = at + (order <= 0), other + (order >= 0), size + 1
    return places, size
