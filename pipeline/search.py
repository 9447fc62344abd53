"""Search in sorted arrays, for keys that come nearly in order."""

import numpy as np

from splicery.pipeline.jit import inline, kernel
from splicery.storage.array_types import Bools, Ints


@inline
def seek(values: Ints, key: int, hint: int) -> int:
    """The first index whose value is not below `key`, galloping from `hint`."""
    low = high = hint
    step = 1
    while high < len(values) and values[high] < key:
        low, high, step = high + 1, min(high + step, len(values)), 2 * step
    while low > 0 and values[low - 1] >= key:
        low, high, step = max(low - step, 0), low - 1, 2 * step
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def find_pairs(loci: Ints, ends: Ints, table_loci: Ints, table_ends: Ints) -> Ints:
    """The first row of a table, sorted by locus, that equals each (locus, end); or -1."""
    found = np.full(len(loci), -1, np.int64)
    first = 0
    for index in range(len(loci)):
        row = first = seek(table_loci, loci[index], first)
        while row < len(table_loci) and table_loci[row] == loci[index]:
            if table_ends[row] == ends[index]:
                found[index] = row
                break
            row += 1
    return found


@kernel
def find_overlaps(lows: Ints, highs: Ints, table_lows: Ints, table_highs: Ints) -> Ints:
    """Pairs (query, row) of inclusive ranges that overlap. The table is sorted by its lows."""
    reach = table_highs.copy()
    for row in range(1, len(reach)):
        reach[row] = max(reach[row], reach[row - 1])
    pairs, first = [], 0
    for index in range(len(lows)):
        row = first = seek(reach, lows[index], first)
        while row < len(table_lows) and table_lows[row] <= highs[index]:
            if table_highs[row] >= lows[index]:
                pairs.extend([index, row])
            row += 1
    return np.array(pairs, np.int64).reshape(-1, 2).T


def run_starts(*keys: Ints) -> Bools:
    """Where a row of sorted keys differs from the one before."""
    starts = np.ones(len(keys[0]), bool)
    starts[1:] = np.logical_or.reduce([key[1:] != key[:-1] for key in keys])
    return starts
