"""Kernels that turn one record into evidence: the counting rule itself.

Evidence is rows of (low, high, kind): 0-based half-open ranges, ordered and disjoint.
"""

import numpy as np

from splicery.pipeline.counting.reads import records
from splicery.pipeline.counting.reads.records import u8, u32
from splicery.pipeline.jit import inline
from splicery.pipeline.search import seek
from splicery.storage.array_types import Bytes, Ints
from splicery.storage.loci import MAX_POSITION

ANCHOR = 5
"""Aligned bases that a non-split fragment needs on each side of a boundary."""

# An allele's kind is ALLELE + 2 * base + strand, and its range is SITE_OFFSET + its site's index.
UNSPLICED, INTRON, ALLELE = 0, 1, 2
SITE_OFFSET = MAX_POSITION + 1
WIDTH = 3

_BASE_OF_CODE = np.full(16, -1, np.int64)
_BASE_OF_CODE[[1, 2, 4, 8]] = range(4)


@inline
def _note(evidence: Ints, size: int, low: int, high: int, kind: int) -> int:
    """Append a row, unless its range is empty."""
    if low >= high:
        return size
    evidence[size], evidence[size + 1], evidence[size + 2] = low, high, kind
    return size + WIDTH


@inline
def splicing_evidence(
    data: Bytes, cigar: int, length: int, position: int, bases: int, evidence: Ints
) -> tuple[int, int, bool]:
    """Fill in introns and unspliced boundaries.

    Returns the entries used (or MALFORMED), the alignment's end, and whether it is spliced.
    An insertion does not break an aligned block; a deletion does.
    """
    size, block, read, spliced = 0, position, 0, False
    for index in range(length):
        word = u32(data, cigar + 4 * index)
        operation, span = word & 15, word >> 4
        if operation > records.LAST_OPERATION:
            return records.MALFORMED, 0, False
        read += span * (records.USES_READ >> operation & 1)
        if records.ALIGNS >> operation & 1:
            position += span
        elif records.USES_REFERENCE >> operation & 1 and span:
            size = _note(evidence, size, block + ANCHOR, position - ANCHOR + 1, UNSPLICED)
            if operation == records.SKIP:
                size = _note(evidence, size, position, position + span, INTRON)
                spliced = True
            block = position = position + span
    size = _note(evidence, size, block + ANCHOR, position - ANCHOR + 1, UNSPLICED)
    if position > MAX_POSITION or (bases and length and read != bases):
        return records.MALFORMED, 0, False
    return size, position, spliced


@inline
def allele_evidence(
    data: Bytes,
    cigar: int,
    length: int,
    locus: int,
    sequence: int,
    bases: int,
    strand: int,
    sites: Ints,
    site: int,
    min_quality: int,
    evidence: Ints,
    size: int,
) -> int:
    """Append the base at each site that the read aligns to. Absent qualities (255) pass."""
    qualities, read = sequence + (bases + 1) // 2, 0
    for index in range(length):
        word = u32(data, cigar + 4 * index)
        operation, span = word & 15, word >> 4
        if records.ALIGNS >> operation & 1:
            site = seek(sites, locus, site)
            while site < len(sites) and sites[site] < locus + span:
                at = read + sites[site] - locus
                base = _BASE_OF_CODE[u8(data, sequence + (at >> 1)) >> (4 - 4 * (at & 1)) & 15]
                if base >= 0 and u8(data, qualities + at) >= min_quality:
                    low = SITE_OFFSET + site
                    size = _note(evidence, size, low, low + 1, ALLELE + 2 * base + strand)
                site += 1
        read += span * (records.USES_READ >> operation & 1)
        locus += span * (records.USES_REFERENCE >> operation & 1)
    return size
