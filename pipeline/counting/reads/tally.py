"""Kernels that add evidence to a sample's counts, and take back what mates share."""

from typing import NamedTuple

import numpy as np

from splicery.pipeline.counting.reads import mates
from splicery.pipeline.counting.reads.evidence import ALLELE, INTRON, SITE_OFFSET, UNSPLICED, WIDTH
from splicery.pipeline.counting.reads.records import mix
from splicery.pipeline.jit import in_place, inline, kernel
from splicery.storage.array_types import Ints

# Columns of the junction table. A tail is twice the end plus the orientation; 0 is a free slot.
LOCUS, TAIL, COUNT, TAGS = range(4)

# Slots of `Tally.state`.
(
    EVENTS,
    JUNCTIONS,
    WAITING,
    NEEDED,
    SITE,
    LAST_CONTIG,
    LAST_POSITION,
    RECORDS,
    COUNTED,
    PAIRED,
    SPLICED,
    FIRST_UNSORTED,
    SLOTS,
) = range(13)


class Tally(NamedTuple):
    state: Ints
    evidence: Ints
    events: Ints
    """Steps of the boundary track, as 4 * locus + 2 * orientation + (1 if downward)."""
    junctions: Ints
    heads: Ints
    arena: Ints
    contig_reads: Ints
    sites: Ints
    alleles: Ints


@inline
def _junction_slot(table: Ints, locus: int, tail: int) -> int:
    slot = mix(mix(0, locus), tail) & len(table) - 1
    while table[slot, TAIL] and (table[slot, LOCUS] != locus or table[slot, TAIL] != tail):
        slot = slot + 1 & len(table) - 1
    return slot


@inline
def count(
    tally: Tally, base: int, low: int, high: int, kind: int, orientation: int, step: int, tag: int
) -> None:
    """Add one row of evidence (step 1) or take it back (step -1). `base` is the contig's locus."""
    if kind == UNSPLICED:
        used, back = tally.state[EVENTS], int(step < 0)
        tally.events[used] = (base + low) << 2 | orientation << 1 | back
        tally.events[used + 1] = (base + high) << 2 | orientation << 1 | 1 - back
        tally.state[EVENTS] = used + 2
    elif kind == INTRON:
        table, locus, tail = tally.junctions, base + low + 1, high << 1 | orientation
        slot = _junction_slot(table, locus, tail)
        if not table[slot, TAIL]:
            table[slot, LOCUS], table[slot, TAIL] = locus, tail
            tally.state[JUNCTIONS] += 1
        table[slot, COUNT] += step
        table[slot, TAGS] += tag
    else:
        tally.alleles[low - SITE_OFFSET, kind - ALLELE] += step


@inline
def uncount_shared(
    tally: Tally, base: int, size: int, orientation: int, is_second: bool, entry: int
) -> None:
    """Take back from read 2 what read 1 counted too. Mates that disagree on a base both lose it."""
    mine, theirs = tally.evidence, tally.arena
    at, other = 0, entry + mates.EVIDENCE
    other_end = other + int(theirs[entry + mates.SIZE])
    if not is_second:
        orientation = int(theirs[entry + mates.ORIENTATION])
    while at < size and other < other_end:
        low, high, kind = mine[at], mine[at + 1], mine[at + 2]
        other_low, other_high = int(theirs[other]), int(theirs[other + 1])
        other_kind = int(theirs[other + 2])
        if kind == UNSPLICED and other_kind == UNSPLICED:
            begin, end = max(low, other_low), min(high, other_high)
            if begin < end:
                count(tally, base, begin, end, kind, orientation, -1, 0)
        elif low == other_low and high == other_high and min(kind, other_kind) != UNSPLICED:
            first, second = (other_kind, kind) if is_second else (kind, other_kind)
            count(tally, base, low, high, second, orientation, -1, 0)
            if first >> 1 != second >> 1:
                count(tally, base, low, high, first, orientation, -1, 0)
        if high <= other_high:
            at += WIDTH
        else:
            other += WIDTH


@in_place
def rehash(old: Ints, new: Ints) -> None:
    for row in range(len(old)):
        if old[row, TAIL]:
            slot = _junction_slot(new, old[row, LOCUS], old[row, TAIL])
            for column in range(old.shape[1]):
                new[slot, column] = old[row, column]


@kernel
def net_changes(events: Ints) -> tuple[Ints, Ints]:
    """Sum sorted events to loci and their changes by orientation, leaving out what cancels."""
    loci = np.empty(len(events), np.int64)
    changes = np.empty((2, len(events)), np.int32)
    size = forward = reverse = 0
    for index, event in enumerate(events):
        step, orientation = 1 - 2 * (event & 1), event >> 1 & 1
        forward += step * (1 - orientation)
        reverse += step * orientation
        # Written always and kept conditionally, since a branch here cannot be predicted.
        loci[size], changes[0, size], changes[1, size] = event >> 2, forward, reverse
        goes_on = int(events[min(index + 1, len(events) - 1)] >> 2 == event >> 2)
        goes_on &= int(index + 1 < len(events))
        size += (1 - goes_on) & int(forward | reverse != 0)
        forward, reverse = forward * goes_on, reverse * goes_on
    return loci[:size].copy(), changes[:, :size].copy()
