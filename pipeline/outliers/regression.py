"""The paper's beta-binomial regression decoder, plain or with Huber's weights."""

import math

import numpy as np

from splicery.pipeline.jit import kernel, vectorised
from splicery.pipeline.stats.betabinomial import log_kernel
from splicery.pipeline.stats.concentration import fit_row, moment_estimate
from splicery.pipeline.stats.special import psi_rising
from splicery.storage.array_types import Floats

HUBER = 1.345
TOLERANCE = 1e-5
"""On the mean log-likelihood between rounds."""
MAX_ROUNDS = 15
MAX_LOGIT = 20.0
_HALVINGS = 8


@kernel
def regress(
    k: Floats, n: Floats, known: Floats, factors: Floats, logits: Floats, limit: float, robust: bool
) -> Floats:
    """Refit each row of `logits` on the factors, in place, and return the cells' weights.

    The counts include their pseudocounts. Dispersion and coefficients are fitted in turn.
    """
    weights = known.copy()
    ridge = 1e-8 * np.eye(factors.shape[1])
    slopes, information = np.empty(k.shape[1]), np.empty(k.shape[1])
    for row in range(len(k)):
        counts, trials, logit, weight = k[row], n[row], logits[row], weights[row]
        mean = _mean(logit)
        log_concentration = moment_estimate(counts, trials, mean, weight)
        for _ in range(MAX_ROUNDS):
            log_concentration = fit_row(counts, trials, mean, weight, 0.0, limit, log_concentration)
            concentration = math.exp(log_concentration)
            if robust:
                weight[:] = known[row] * _huber_weights(counts, trials, mean, concentration)
            before = _log_likelihood(counts, trials, mean, weight, concentration)
            _score(counts, trials, mean, weight, concentration, slopes, information)
            hessian = (factors.T * information) @ factors + ridge
            step = factors @ np.linalg.solve(hessian, slopes @ factors)
            gain = 0.0
            for _ in range(_HALVINGS):
                tried = _mean(logit + step)
                gain = _log_likelihood(counts, trials, tried, weight, concentration) - before
                if gain >= 0:
                    logit += step
                    mean = tried
                    break
                step /= 2
            if gain < TOLERANCE * len(counts):
                break
        logit[:] = np.clip(logit, -MAX_LOGIT, MAX_LOGIT)
    return weights


@kernel
def _mean(logits: Floats) -> Floats:
    mean: Floats = 1 / (1 + np.exp(-np.clip(logits, -MAX_LOGIT, MAX_LOGIT)))
    return mean


@kernel
def _huber_weights(k: Floats, n: Floats, mean: Floats, concentration: float) -> Floats:
    variance = mean * (1 - mean) * (1 + np.maximum(n - 1, 0) / (1 + concentration)) / n
    weights: Floats = HUBER / np.maximum(np.abs(k / n - mean) / np.sqrt(variance), HUBER)
    return weights


@vectorised
def _log_likelihood(
    k: Floats, n: Floats, mean: Floats, weights: Floats, concentration: float
) -> float:
    total = 0.0
    for i in range(len(k)):
        alpha, beta = mean[i] * concentration, (1 - mean[i]) * concentration
        total += weights[i] * log_kernel(k[i], n[i], alpha, beta)
    return total


@vectorised
def _score(
    k: Floats,
    n: Floats,
    mean: Floats,
    weights: Floats,
    concentration: float,
    slopes: Floats,
    information: Floats,
) -> None:
    """The log-likelihood's slope by each cell's logit, and a curvature that is never negative."""
    for i in range(len(k)):
        alpha, beta = mean[i] * concentration, (1 - mean[i]) * concentration
        successes, successes_slope = psi_rising(alpha, k[i])
        failures, failures_slope = psi_rising(beta, n[i] - k[i])
        by_logit = alpha * (1 - mean[i])
        slope = by_logit * (successes - failures)
        steady = -by_logit * by_logit * (successes_slope + failures_slope)
        slopes[i] = weights[i] * slope
        information[i] = weights[i] * max(steady - slope * (1 - 2 * mean[i]), steady / 16)
