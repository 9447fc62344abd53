"""The beta-binomial distribution, by its mean and its concentration (1 - rho) / rho."""

import math

import numpy as np

from splicery.pipeline.jit import in_place, kernel, simd_inline, vectorised
from splicery.pipeline.stats.special import log, log_rising
from splicery.storage.array_types import Floats, Ints

MEAN_MARGIN = 1e-12
"""Means stay this far from 0 and 1."""
TAIL_TOLERANCE = 1e-8

_TERMS_AT_ONCE = 8
_CELLS_AT_ONCE = 512
_COUNT, _TRIALS, _ALPHA, _BETA, _TERM, _SUM, _FIELDS = range(7)


@simd_inline
def log_kernel(k: float, n: float, alpha: float, beta: float) -> float:
    """The log probability without its binomial coefficient. Counts need not be whole."""
    return log_rising(alpha, k) + log_rising(beta, n - k) - log_rising(alpha + beta, n)


@simd_inline
def log_choose(k: float, n: float) -> float:
    fewer = min(k, n - k)
    return log_rising(n - fewer + 1, fewer) - log_rising(1.0, fewer)


@kernel
def two_sided_log_p(k: Floats, n: Floats, mean: Floats, concentration: Floats) -> Floats:
    """The natural log of min(1, 2 P(X <= k), 2 P(X >= k)), for flat arrays of cells.

    The tail away from the mean is summed outward from k, relative to the probability of k, so
    the result keeps its precision however small it is.
    """
    log_p = np.empty(len(k))
    work = np.empty((_FIELDS, _CELLS_AT_ONCE))
    sums, cells = np.empty(_CELLS_AT_ONCE), np.empty(_CELLS_AT_ONCE, np.int64)
    for start in range(0, len(k), _CELLS_AT_ONCE):
        span = slice(start, min(start + _CELLS_AT_ONCE, len(k)))
        size = span.stop - span.start
        count, trials, alpha, beta = work[_COUNT], work[_TRIALS], work[_ALPHA], work[_BETA]
        _mirror(k[span], n[span], mean[span], concentration[span], count, trials, alpha, beta)
        _log_probabilities(count, trials, alpha, beta, log_p[span])
        _sum_lower_tails(work, size, cells, sums)
        _combine_tails(log_p[span], sums)
    return log_p


@in_place
def _mirror(
    k: Floats,
    n: Floats,
    mean: Floats,
    concentration: Floats,
    count: Floats,
    trials: Floats,
    alpha: Floats,
    beta: Floats,
) -> None:
    """Swap successes and failures where k is above its mean, so that every tail is a lower one."""
    for i in range(len(k)):
        share = min(max(mean[i], MEAN_MARGIN), 1 - MEAN_MARGIN)
        is_above = k[i] > n[i] * share
        count[i], trials[i] = n[i] - k[i] if is_above else k[i], n[i]
        alpha[i] = concentration[i] * (1 - share if is_above else share)
        beta[i] = concentration[i] * (share if is_above else 1 - share)


@vectorised
def _log_probabilities(k: Floats, n: Floats, alpha: Floats, beta: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = log_choose(k[i], n[i])
    for i in range(len(out)):
        out[i] += log_kernel(k[i], n[i], alpha[i], beta[i])


@in_place
def _sum_lower_tails(work: Floats, size: int, cells: Ints, sums: Floats) -> None:
    """All cells step together, which suits SIMD; those that have converged then drop out."""
    count, trials, alpha, beta = work[_COUNT], work[_TRIALS], work[_ALPHA], work[_BETA]
    term, total = work[_TERM], work[_SUM]
    for i in range(size):
        cells[i], term[i], total[i] = i, 1.0, 1.0
    rounds = 1
    while size:
        for _ in range(rounds):
            _add_terms(size, count, trials, alpha, beta, term, total)
        rounds += 1
        kept = 0
        for i in range(size):
            sums[cells[i]] = total[i]
            # Below alpha = 1 the terms rise again towards zero, so all must be summed.
            matters = (alpha[i] < 1) | (term[i] * count[i] > TAIL_TOLERANCE * total[i])
            goes_on = (count[i] > 0) & matters
            cells[kept], count[kept], trials[kept] = cells[i], count[i], trials[i]
            alpha[kept], beta[kept], term[kept], total[kept] = alpha[i], beta[i], term[i], total[i]
            kept += goes_on
        size = kept


@vectorised
def _add_terms(
    size: int, count: Floats, n: Floats, alpha: Floats, beta: Floats, term: Floats, total: Floats
) -> None:
    for i in range(size):
        k, current, added = count[i], term[i], total[i]
        for _ in range(_TERMS_AT_ONCE):
            below = k - 1 if k > 0 else 0.0
            current *= k * (beta[i] + (n[i] - k)) / ((n[i] - k + 1) * (alpha[i] + below))
            added += current
            k = below
        count[i], term[i], total[i] = k, current, added


@in_place
def _combine_tails(log_p: Floats, sums: Floats) -> None:
    for i in range(len(log_p)):
        near = log_p[i] + log(sums[i])
        if near > -math.log(2):
            # In a skewed distribution, the tail through the mean can be the smaller one.
            far = 1 - math.exp(log_p[i]) * (sums[i] - 1)
            near = min(near, math.log(max(far, math.exp(log_p[i]))))
        log_p[i] = min(0.0, near + math.log(2))
