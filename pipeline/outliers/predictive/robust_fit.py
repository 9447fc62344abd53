"""Fits each row's level and concentration so that outliers pull neither.

The pseudocount is inside the likelihood, and each cell is weighted by the chance that it comes
from the model and not from uniform noise.
"""

import math
from typing import NamedTuple

import numpy as np

from splicery.pipeline.jit import in_place, simd_inline, vectorised
from splicery.pipeline.stats.special import exp, log, rough_log_gamma, rough_psi
from splicery.storage.array_types import Floats

OUTLIER_ODDS = 1e-3
LOWEST, HIGHEST = -2.0, 9.0 - 1e-6
"""Of the log concentration. The upper bound keeps rho above 1.2e-4."""
PRIOR_MEAN, PRIOR_SD = 5.0, 3.0
"""A weak prior on the log concentration, which keeps the steps finite."""
MAX_STEPS = 30
LEVEL_TOLERANCE, CONCENTRATION_TOLERANCE = 0.02, 0.03
_MAX_ODDS = math.exp(20)


class RobustFit(NamedTuple):
    shifts: Floats
    """What each row adds to the logits that it was given."""
    log_concentrations: Floats
    slopes: Floats
    """Of each cell's log-likelihood by the log concentration."""


def fit_robustly(k: Floats, n: Floats, logits: Floats, scales: Floats, pad: float) -> RobustFit:
    """`scales` divide the concentration, sample by sample. Cells with n = 0 play no part."""
    fit = RobustFit(np.empty(len(k)), np.empty(len(k)), np.empty(k.shape))
    _fit_rows(k, n, logits, 1 / scales, float(pad), np.empty((5, k.shape[1])), fit)
    return fit


@in_place
def _fit_rows(
    k: Floats,
    n: Floats,
    logits: Floats,
    tightness: Floats,
    pad: float,
    work: Floats,
    fit: RobustFit,
) -> None:
    hits, misses, odds, ways, weights = work[0], work[1], work[2], work[3], work[4]
    for row in range(len(k)):
        _prepare(k[row], n[row], logits[row], pad, hits, misses, odds, ways)
        shift, t, stride, last_step = 0.0, PRIOR_MEAN, 1.5, 0.0
        for _ in range(MAX_STEPS):
            at = math.exp(-shift), math.exp(t)
            _weigh(hits, misses, odds, tightness, at, n[row], ways, weights)
            by_level, by_t, level_level, level_t, t_t = _derivatives(
                hits, misses, odds, tightness, at, weights, fit.slopes[row]
            )
            # Newton's step on the profile of t, halved whenever it turns round.
            ridge = level_t / level_level
            by_t -= (t - PRIOR_MEAN) / PRIOR_SD**2 + ridge * by_level
            step = by_t / (max(t_t - ridge * level_t, 0.0) + 1 / PRIOR_SD**2)
            stride /= 2 if step * last_step < 0 else 1
            step = min(max(t + min(max(step, -stride), stride), LOWEST), HIGHEST) - t
            level_step = min(max(by_level / level_level - ridge * step, -1.0), 1.0)
            shift, t, last_step = shift + level_step, t + step, step
            if abs(step) < CONCENTRATION_TOLERANCE and abs(level_step) < LEVEL_TOLERANCE:
                break
        fit.shifts[row], fit.log_concentrations[row] = shift, t


@simd_inline
def shapes(odds_against: float, concentration: float) -> tuple[float, float]:
    odds = odds_against if odds_against < _MAX_ODDS else _MAX_ODDS
    odds = odds if odds > 1 / _MAX_ODDS else 1 / _MAX_ODDS
    alpha = concentration / (1 + odds)
    return alpha, alpha * odds


@simd_inline
def log_beta(alpha: float, beta: float) -> tuple[float, float]:
    """The log of the beta function, in the two parts of `rough_log_gamma`."""
    first, first_product = rough_log_gamma(alpha)
    second, second_product = rough_log_gamma(beta)
    both, both_product = rough_log_gamma(alpha + beta)
    return first + second - both, first_product * second_product / both_product


@simd_inline
def log_ways(hits: float, misses: float) -> float:
    """The log of the binomial coefficient over the uniform probability 1 / (n + 1)."""
    total, product = log_beta(hits + 1, misses + 1)
    return log(product) - total + 2 - 0.5 * math.log(2 * math.pi)


@simd_inline
def log_odds_against_noise(hits: float, misses: float, alpha: float, beta: float) -> float:
    """With `log_ways` added, the log of how much likelier the model makes a cell than noise."""
    after, after_product = log_beta(alpha + hits, beta + misses)
    before, before_product = log_beta(alpha, beta)
    return after - before + log(before_product / after_product)


@vectorised
def _prepare(
    k: Floats,
    n: Floats,
    logits: Floats,
    pad: float,
    hits: Floats,
    misses: Floats,
    odds: Floats,
    ways: Floats,
) -> None:
    for i in range(len(k)):
        hits[i], misses[i] = k[i] + pad, n[i] - k[i] + pad
    for i in range(len(k)):
        odds[i], ways[i] = exp(-logits[i]), log_ways(hits[i], misses[i])


@vectorised
def _weigh(
    hits: Floats,
    misses: Floats,
    odds: Floats,
    tightness: Floats,
    at: tuple[float, float],
    n: Floats,
    ways: Floats,
    weights: Floats,
) -> None:
    for i in range(len(hits)):
        alpha, beta = shapes(odds[i] * at[0], at[1] * tightness[i])
        weights[i] = ways[i] + log_odds_against_noise(hits[i], misses[i], alpha, beta)
    for i in range(len(hits)):
        weights[i] = (n[i] > 0) / (1 + OUTLIER_ODDS * exp(-weights[i]))


@vectorised
def _derivatives(
    hits: Floats,
    misses: Floats,
    odds: Floats,
    tightness: Floats,
    at: tuple[float, float],
    weights: Floats,
    slopes: Floats,
) -> tuple[float, float, float, float, float]:
    """The weighted slopes by level and by t, and the three entries of the information."""
    by_level = by_t = level_level = level_t = t_t = 0.0
    for i in range(len(hits)):
        concentration = at[1] * tightness[i]
        alpha, beta = shapes(odds[i] * at[0], concentration)
        up, up_bend = _scaled_differences(alpha, hits[i])
        down, down_bend = _scaled_differences(beta, misses[i])
        total, total_bend = _scaled_differences(concentration, hits[i] + misses[i])
        mean = alpha / concentration
        level_slope = (1 - mean) * up - mean * down
        slopes[i] = weights[i] * (up + down - total)
        by_level += weights[i] * level_slope
        by_t += slopes[i]
        level_level -= weights[i] * ((1 - mean) ** 2 * up_bend + mean**2 * down_bend)
        level_t -= weights[i] * (level_slope + (1 - mean) * up_bend - mean * down_bend)
        t_t -= slopes[i] + weights[i] * (up_bend + down_bend - total_bend)
    return by_level, by_t, level_level + 0.01, level_t, t_t


@simd_inline
def _scaled_differences(x: float, steps: float) -> tuple[float, float]:
    high, high_slope = rough_psi(x + steps)
    low, low_slope = rough_psi(x)
    return x * (high - low), x * x * (high_slope - low_slope)
