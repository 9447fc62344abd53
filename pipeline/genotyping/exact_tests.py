"""Exact tests for strand bias and for excess heterozygosity, as Phred-scaled p-values."""

import math

import numpy as np

from splicery.pipeline.jit import in_place, kernel
from splicery.storage.array_types import Floats, Ints

_PHRED = -10 / math.log(10)
_TOLERANCE = 1e-10


@kernel
def fisher_phred(tables: Ints) -> Floats:
    """Fisher's two-sided test for rows of (a, b, c, d)."""
    phred = np.zeros(len(tables))
    for row in range(len(tables)):
        a, b, c, d = tables[row, 0], tables[row, 1], tables[row, 2], tables[row, 3]
        if float(a) * d > float(b) * c:
            a, b, c, d = b, a, d, c
        # Now `a` is in the lower tail. Bisect for where the upper one is as unlikely.
        observed, low, high = _log_table(a, b, c, d), 0, min(b, c) + 1
        while high - low > 1:
            shift = (low + high) // 2
            if _log_table(a + shift, b - shift, c - shift, d + shift) > observed + 1e-7:
                low = shift
            else:
                high = shift
        total = _lower_tail(a, b, c, d)
        if high <= min(b, c):
            other = b - high, a + high, d + high, c - high
            total += math.exp(_log_table(*other) - observed) * _lower_tail(*other)
        phred[row] = max(0.0, _PHRED * (observed + math.log(total)))
    return phred


@in_place
def _log_table(a: int, b: int, c: int, d: int) -> float:
    """The log probability of a table, given its margins."""
    total = -math.lgamma(a + b + c + d + 1)
    for margin, cell in ((a + b, a), (c + d, b), (a + c, c), (b + d, d)):
        total += math.lgamma(margin + 1) - math.lgamma(cell + 1)
    return total


@in_place
def _lower_tail(a: int, b: int, c: int, d: int) -> float:
    """The probability of `a` or fewer, relative to that of `a`."""
    term = total = 1.0
    while term > _TOLERANCE * total:
        term *= float(a) * d / ((b + 1.0) * (c + 1.0))
        total += term
        a, b, c, d = a - 1, b + 1, c + 1, d - 1
    return total


@kernel
def excess_het_phred(genotypes: Ints) -> Floats:
    """The one-sided Hardy-Weinberg test, for rows that count 0, 1 and 2 copies."""
    phred = np.zeros(len(genotypes))
    for row in range(len(genotypes)):
        none, one, two = genotypes[row, 0], genotypes[row, 1], genotypes[row, 2]
        people, ref, alt = none + one + two, 2 * none + one, 2 * two + one
        term = one * math.log(2) + math.lgamma(people + 1) - math.lgamma(2 * people + 1)
        term += math.lgamma(ref + 1) + math.lgamma(alt + 1)
        term -= math.lgamma(none + 1) + math.lgamma(one + 1) + math.lgamma(two + 1)
        total = term
        while none and two and term > total + math.log(_TOLERANCE):
            term += math.log(4.0 * none * two / ((one + 1.0) * (one + 2.0)))
            total = np.logaddexp(total, term)
            none, one, two = none - 1, one + 2, two - 1
        phred[row] = max(0.0, _PHRED * total)
    return phred
