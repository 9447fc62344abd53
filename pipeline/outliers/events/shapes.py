"""Finds the event behind a call: which junctions took the reads that others lost.

An event follows from one call and the sample's reads, never from other calls. So it is the same
whatever the metric, the cut-offs and the selection.
"""

from typing import NamedTuple

import numpy as np

from splicery.pipeline.jit import kernel
from splicery.pipeline.search import seek
from splicery.storage.array_types import Floats, Ints

SKIPPING, INCLUSION, TRUNCATION, ELONGATION, RETENTION, REMOVAL, GAIN, LOSS = range(8)
NONE = -1
UNKNOWN_CHANGE = 0

MIN_READS = 2
MIN_SHARE = 0.2
"""A partner must account for this share of the reads that moved."""
MAX_INTRON = 1_000_000
MAX_EXON = 1000
"""A longer stretch between two junctions need not be one exon, so its length says nothing."""

Event = tuple[int, int, int, int, int, int]
"""A shape, the change in length, and the rows of two gained and two lost junctions."""


class Usage(NamedTuple):
    """A sample's junctions and the cohort's usual ones, sorted, with their strands pooled."""

    ends: Ints
    """The loci of the first bases, and those of the last."""
    reads: Floats
    usual: Floats
    """On a scale of its own: only shares within a splice site are compared."""


class Seeds(NamedTuple):
    """Calls. That of a splice site has the intron's base on its side, and NONE on the other."""

    lows: Ints
    highs: Ints
    moved: Floats
    """Spliced reads more than expected."""
    nonsplit: Floats
    """NaN where the metric does not look at them."""


@kernel
def trace_events(usage: Usage, seeds: Seeds) -> Ints:
    events = np.empty((len(seeds.lows), 6), np.int64)
    for call in range(len(events)):
        moved, nonsplit = seeds.moved[call], seeds.nonsplit[call]
        row = _seed_row(usage, seeds.lows[call], seeds.highs[call], moved > 0)
        if row == NONE:
            event = (GAIN if moved > 0 else LOSS, UNKNOWN_CHANGE, NONE, NONE, NONE, NONE)
        elif moved > 0:
            event = _from_gain(usage, row, moved, not np.isnan(nonsplit))
        else:
            event = _from_loss(usage, row, -moved, nonsplit)
        for field in range(6):
            events[call, field] = event[field]
    return events


@kernel
def _from_loss(usage: Usage, lost: int, moved: float, nonsplit: float) -> Event:
    gained, _, amount = _partner(usage, lost, 1)
    if amount >= MIN_SHARE * moved and gained != NONE:
        return _from_gain(usage, gained, amount, False)
    if not nonsplit >= moved / 2:
        return LOSS, UNKNOWN_CHANGE, NONE, NONE, lost, NONE
    # The minor junctions at a retained intron's sites fall with it.
    intron = lost
    for side in range(2):
        main = _busiest(usage, usage.ends[side, lost], side, usage.usual)
        if main != NONE and usage.usual[main] > max(2 * usage.usual[lost], usage.usual[intron]):
            intron = main
    return RETENTION, _width(usage, intron), NONE, NONE, intron, NONE


@kernel
def _from_gain(usage: Usage, gained: int, moved: float, sees_nonsplit: bool) -> Event:
    lost, side, amount = _partner(usage, gained, -1)
    if lost == NONE or amount < MIN_SHARE * moved:
        if sees_nonsplit and not _is_usually_intronic(usage, gained):
            return REMOVAL, -_width(usage, gained), gained, NONE, NONE, NONE
        return GAIN, UNKNOWN_CHANGE, gained, NONE, NONE, NONE
    change = _width(usage, lost) - _width(usage, gained)
    outer, inner = (lost, gained) if change > 0 else (gained, lost)
    closing, balance = _rival(usage, outer, 1 - side, 1 if change > 0 else -1, inner)
    if closing != NONE and min(amount, balance) >= MIN_SHARE * max(amount, balance):
        left, right = min(inner, closing), max(inner, closing)
        if change > 0:
            return INCLUSION, _exonic(usage, left, right, usage.reads), left, right, lost, NONE
        return SKIPPING, -_exonic(usage, left, right, usage.usual), gained, NONE, left, right
    if abs(change) > MAX_EXON or _passes_an_exon(usage, outer, inner, side, lost):
        return GAIN, UNKNOWN_CHANGE, gained, NONE, lost, NONE
    return ELONGATION if change > 0 else TRUNCATION, change, gained, NONE, lost, NONE


@kernel
def _partner(usage: Usage, row: int, direction: int) -> tuple[int, int, float]:
    """The strongest rival at either site of a junction, the side that they share, and its reads."""
    left, at_left = _rival(usage, row, 0, direction, NONE)
    right, at_right = _rival(usage, row, 1, direction, NONE)
    return (left, 0, at_left) if at_left >= at_right else (right, 1, at_right)


@kernel
def _rival(usage: Usage, row: int, side: int, direction: int, clear_of: int) -> tuple[int, float]:
    """The other junction at a site that gained (1) or lost (-1) the most reads, and how many."""
    rows = _rows_at(usage, usage.ends[side, row], side)
    reads = usual = 0.0
    for other in rows:
        reads, usual = reads + usage.reads[other], usual + usage.usual[other]
    best, most = NONE, 0.0
    for other in rows:
        expected = reads * usage.usual[other] / usual if usual else usage.reads[other]
        amount = direction * (usage.reads[other] - expected)
        is_free = other != row and (clear_of == NONE or _gap(usage, other, clear_of) > 0)
        if is_free and amount >= MIN_READS and amount > most:
            best, most = other, amount
    return best, most


@kernel
def _seed_row(usage: Usage, low: int, high: int, is_gain: bool) -> int:
    """The called junction, or the main one at a called site."""
    if low == NONE or high == NONE:
        site, side = max(low, high), int(low == NONE)
        main = NONE if is_gain else _busiest(usage, site, side, usage.usual)
        return _busiest(usage, site, side, usage.reads) if main == NONE else main
    for row in _rows_at(usage, low, 0):
        if usage.ends[1, row] == high:
            return int(row)
    return NONE


@kernel
def _busiest(usage: Usage, site: int, side: int, weights: Floats) -> int:
    best, most = NONE, 0.0
    for row in _rows_at(usage, site, side):
        if weights[row] > most:
            best, most = row, weights[row]
    return best


@kernel
def _rows_at(usage: Usage, site: int, side: int) -> list[int]:
    first, last = _starting(usage, site - side * MAX_INTRON, site)
    return [row for row in range(first, last) if usage.ends[side, row] == site]


@kernel
def _starting(usage: Usage, low: int, high: int) -> tuple[int, int]:
    """The bounds of the rows whose first base is from `low` to `high`."""
    first = seek(usage.ends[0], low, 0)
    return first, seek(usage.ends[0], high + 1, first)


@kernel
def _exonic(usage: Usage, left: int, right: int, weights: Floats) -> int:
    """The bases between two junctions, less the main introns among them."""
    least, total, previous = min(weights[left], weights[right]) / 2, 0, left
    for row in range(left + 1, right + 1):
        is_between = _gap(usage, previous, row) > 0 and _gap(usage, row, right) > 0
        if row == right or (is_between and weights[row] > least):
            if _gap(usage, previous, row) > MAX_EXON:
                return UNKNOWN_CHANGE
            total, previous = total + _gap(usage, previous, row), row
    return total


@kernel
def _passes_an_exon(usage: Usage, outer: int, inner: int, shared: int, lost: int) -> bool:
    """Whether the far edge of an exon lies between the two junctions' unshared ends."""
    one, other = usage.ends[1 - shared, outer], usage.ends[1 - shared, inner]
    low, high = min(one, other), max(one, other)
    first, last = _starting(usage, low - shared * MAX_INTRON, high)
    for row in range(first, last):
        if low <= usage.ends[shared, row] <= high and usage.usual[row] > usage.usual[lost] / 2:
            return True
    return False


@kernel
def _is_usually_intronic(usage: Usage, row: int) -> bool:
    """Whether a more usual junction overlaps this one."""
    first, last = _starting(usage, usage.ends[0, row] - MAX_INTRON, usage.ends[1, row])
    for other in range(first, last):
        if usage.usual[other] > usage.usual[row] and _gap(usage, row, other) < 0:
            return True
    return False


@kernel
def _gap(usage: Usage, one: int, other: int) -> int:
    lows, highs = usage.ends[0], usage.ends[1]
    return int(max(lows[one], lows[other]) - min(highs[one], highs[other]) - 1)


@kernel
def _width(usage: Usage, row: int) -> int:
    return int(usage.ends[1, row] - usage.ends[0, row] + 1)


@kernel
def merge_usage(
    lows: Ints, highs: Ints, counts: Ints, usual_ends: Ints, usual: Floats, is_complete: bool
) -> tuple[Ints, Floats, Floats]:
    """The fields of a `Usage`. What a sample's source leaves unknown is not usual for it."""
    size = len(lows) + len(usual)
    ends, reads, weights = np.empty((2, size), np.int64), np.zeros(size), np.zeros(size)
    own = other = row = 0
    end = (np.iinfo(np.int64).max, 0)
    while own < len(lows) or other < len(usual):
        mine = (lows[own], highs[own]) if own < len(lows) else end
        theirs = (usual_ends[0, other], usual_ends[1, other]) if other < len(usual) else end
        place, is_known = mine if mine < theirs else theirs, is_complete
        while own < len(lows) and (lows[own], highs[own]) == place:
            reads[row] += max(counts[own], 0)
            is_known, own = counts[own] >= 0, own + 1
        if theirs == place:
            weights[row], other = usual[other] * is_known, other + 1
        ends[0, row], ends[1, row] = place
        row += 1
    return ends[:, :row].copy(), reads[:row], weights[:row]
