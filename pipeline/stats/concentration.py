"""Fits the beta-binomial's concentration to rows of counts whose means are given."""

import math

import numpy as np

from splicery.pipeline.jit import in_place, kernel, vectorised
from splicery.pipeline.stats.special import psi_rising
from splicery.storage.array_types import Floats

TOLERANCE = 1e-4
"""On the last Newton step in log concentration; the error left is about its square."""
MAX_STEPS = 60
MAX_STRIDE = 3.0


@kernel
def fit_concentrations(
    k: Floats, n: Floats, mean: Floats, weights: Floats, penalty: float, limit: float
) -> Floats:
    """The log concentration of each row, within +-`limit`.

    It maximises the weighted mean log-likelihood less `penalty` * log(concentration) ** 2.
    """
    fitted = np.empty(len(k))
    for row in range(len(k)):
        start = moment_estimate(k[row], n[row], mean[row], weights[row])
        fitted[row] = fit_row(k[row], n[row], mean[row], weights[row], penalty, limit, start)
    return fitted


@in_place
def fit_row(
    k: Floats, n: Floats, mean: Floats, weights: Floats, penalty: float, limit: float, start: float
) -> float:
    """Newton's method, kept inside a bracket that every step narrows."""
    strength = 2 * penalty * weights.sum()
    low, high = -math.inf, math.inf
    estimate = min(max(start, -limit), limit)
    for _ in range(MAX_STEPS):
        slope, curvature = derivatives(k, n, mean, weights, math.exp(estimate))
        slope, curvature = slope - strength * estimate, curvature - strength
        if slope == 0 or estimate == math.copysign(limit, slope):
            break
        low, high = (estimate, high) if slope > 0 else (low, estimate)
        step = _step(slope, curvature)
        proposal = min(max(estimate + step, -limit), limit)
        estimate = proposal if low < proposal < high else (low + high) / 2
        if abs(step) < TOLERANCE or high - low < TOLERANCE:
            return proposal
    return estimate


@in_place
def _step(slope: float, curvature: float) -> float:
    # The likelihood is nearly quadratic in rho when counts are nearly binomial. Newton's step
    # in rho then arrives at once, where that in log concentration would creep by 1 a time.
    bend = -(curvature + slope) if slope > 0 else -curvature
    if bend <= 0 or slope >= bend:
        return math.copysign(MAX_STRIDE, slope)
    step = -math.log1p(-slope / bend) if slope > 0 else slope / bend
    return min(max(step, -MAX_STRIDE), MAX_STRIDE)


@vectorised
def derivatives(
    k: Floats, n: Floats, mean: Floats, weights: Floats, concentration: float
) -> tuple[float, float]:
    """The log-likelihood's first two derivatives by log concentration."""
    first = second = 0.0
    for i in range(len(k)):
        alpha, beta = mean[i] * concentration, (1 - mean[i]) * concentration
        successes, successes_slope = psi_rising(alpha, k[i])
        failures, failures_slope = psi_rising(beta, n[i] - k[i])
        trials, trials_slope = psi_rising(concentration, n[i])
        first += weights[i] * (alpha * successes + beta * failures - concentration * trials)
        second += weights[i] * (
            alpha * alpha * successes_slope
            + beta * beta * failures_slope
            - concentration * concentration * trials_slope
        )
    return first, first + second


@vectorised
def moment_estimate(k: Floats, n: Floats, mean: Floats, weights: Floats) -> float:
    excess = pairs = 0.0
    for i in range(len(k)):
        variance = n[i] * mean[i] * (1 - mean[i])
        # The added half keeps one stray read at a rare junction from deciding the start.
        excess += weights[i] * ((k[i] - n[i] * mean[i]) ** 2 - variance) / (variance + 0.5)
        pairs += weights[i] * (n[i] - 1) * variance / (variance + 0.5)
    rho = min(max(excess / max(pairs, 1.0), 1e-3), 0.5)
    return math.log((1 - rho) / rho)
