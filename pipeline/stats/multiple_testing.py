"""Corrections for many tests, on scores: -log10 p, with NaN where there is no test."""

import math

import numpy as np

from splicery.pipeline.jit import kernel
from splicery.storage.array_types import Floats, Ints


@kernel
def holm_minimum(scores: Floats, members: Ints, groups: Ints, count: int) -> Floats:
    """The smallest Holm-adjusted p of each group, given pairs of a test and a group."""
    best, sizes = np.full(count, np.nan), np.zeros(count, np.int64)
    for pair in range(len(members)):
        score, group = scores[members[pair]], groups[pair]
        if not np.isnan(score):
            best[group] = max(best[group], score) if sizes[group] else score
            sizes[group] += 1
    for group in range(count):
        if sizes[group] > 1:
            best[group] = max(0.0, best[group] - math.log10(sizes[group]))
    return best


@kernel
def benjamini_yekutieli(scores: Floats) -> Floats:
    """Adjusted scores that hold the FDR under any dependence."""
    adjusted = scores * 0.0
    tests = len(scores) - np.isnan(scores).sum()
    if not tests:
        return adjusted
    penalty = math.log10(tests * _harmonic(tests))
    # A test gets below 1 only if it would at the last rank still open, so few need sorting.
    open_tests = np.flatnonzero(scores > penalty - math.log10(tests))
    while len(open_tests):
        still_open = open_tests[scores[open_tests] > penalty - math.log10(len(open_tests))]
        if 2 * len(still_open) > len(open_tests):
            break
        open_tests = still_open
    level, rank = 0.0, len(open_tests)
    for test in open_tests[np.argsort(scores[open_tests])]:
        level = adjusted[test] = max(level, scores[test] - penalty + math.log10(rank))
        rank -= 1
    return adjusted


@kernel
def _harmonic(count: int) -> float:
    if count < 200:
        return float((1 / np.arange(1, count + 1)).sum())
    series = 1 / (2 * count) - 1 / (12 * count**2.0) + 1 / (120 * count**4.0)
    return math.log(count) + np.euler_gamma + series
