"""Genotype probabilities from allele counts, a fit and a Hardy-Weinberg prior."""

import math

import numpy as np

from splicery.pipeline.genotyping.likelihood import fill_log_kernels
from splicery.pipeline.jit import in_place, inline, kernel
from splicery.storage.array_types import Floats, Ints

FREQUENCY_MARGIN = 1e-3
"""Frequencies stay this far from 0 and 1, so that reads can overrule the prior."""
DOUBT = 1e-4
"""A call with less doubt than this at the posterior mean is not averaged over the draws."""
NO_CALL = -1
UNDECIDED = 3
"""The outcome after 0, 1 and 2 copies: enough reads, but no call."""

_RESOLUTION = 2.0**16
"""Probabilities are stored in such steps, which lets them compress."""
_NEGLIGIBLE = -40.0
_MAX_ROUNDS = 100


def beta_shapes(draws: Floats) -> Floats:
    """Alpha and beta by fit: three genotypes at the posterior mean, then three for each draw."""
    points = np.concatenate([draws.mean(axis=1, keepdims=True), draws], axis=1)
    mean, concentration = (half.reshape(len(draws), -1) for half in np.split(points, 2, axis=2))
    return np.stack([mean * concentration, (1 - mean) * concentration], axis=1)


@kernel
def call_sites(
    alt: Ints,
    depth: Ints,
    frequency: Floats,
    shapes: Floats,
    sample_fit: Ints,
    min_depth: int,
    min_probability: float,
    probability: Floats,
    genotype: Ints,
    site_outcomes: Ints,
    sample_outcomes: Ints,
) -> None:
    """Fill the last four arrays where there are reads, and each frequency that is NaN.

    A site's outcomes are its hard calls, then the likeliest genotypes of all its deep cells.
    """
    samples, points = depth.shape[1], shapes.shape[2]
    work, spare = np.empty((5, 3 * samples)), np.empty((3, points))
    columns, means = np.empty(samples, np.int64), shapes[:, :, :3].copy()
    for row in range(len(depth)):
        cells = _gather(alt[row], depth[row], means, sample_fit, columns, work)
        likelihoods = work[4, : 3 * cells]
        _likelihoods(work[0], work[1], work[2], work[3], likelihoods)
        if np.isnan(frequency[row]):
            frequency[row] = _estimate_frequency(likelihoods)
        share = min(max(frequency[row], FREQUENCY_MARGIN), 1 - FREQUENCY_MARGIN)
        for cell in range(cells):
            column = columns[cell]
            p = _posterior(likelihoods, 3 * cell, share)
            if depth[row, column] >= min_depth:
                minor = min(alt[row, column], depth[row, column] - alt[row, column])
                # Each read of the rarer allele widens the spread between the draws.
                if max(p) < 1 - (DOUBT if minor < 2 else DOUBT**2):
                    fit = shapes[sample_fit[column]]
                    p = _averaged(alt[row, column], depth[row, column], share, fit, spare)
                best = 0 if p[0] == max(p) else 1 if p[1] == max(p) else 2
                is_called = p[best] > min_probability
                if is_called:
                    genotype[row, column, 0], genotype[row, column, 1] = best > 1, best > 0
                site_outcomes[row, 0, best] += is_called
                site_outcomes[row, 1, best] += 1
                sample_outcomes[column, best if is_called else UNDECIDED] += 1
            for copies in range(3):
                probability[row, column, copies] = int(p[copies] * _RESOLUTION + 0.5) / _RESOLUTION


@in_place
def _gather(
    alt: Ints, depth: Ints, means: Floats, sample_fit: Ints, columns: Ints, work: Floats
) -> int:
    """Lay a site's covered cells side by side, three genotypes each, for SIMD."""
    cells = 0
    for column in range(len(depth)):
        if depth[column]:
            for copies in range(3):
                at, fit = 3 * cells + copies, sample_fit[column]
                work[0, at], work[1, at] = alt[column], depth[column]
                work[2, at], work[3, at] = means[fit, 0, copies], means[fit, 1, copies]
            columns[cells] = column
            cells += 1
    return cells


@in_place
def _likelihoods(alt: Floats, depth: Floats, alpha: Floats, beta: Floats, out: Floats) -> None:
    """In threes, each relative to its largest."""
    fill_log_kernels(alt, depth, alpha, beta, out)
    for first in range(0, len(out), 3):
        largest = max(out[first], out[first + 1], out[first + 2])
        for at in range(first, first + 3):
            gap = out[at] - largest
            out[at] = 1.0 if gap == 0 else 0.0 if gap < _NEGLIGIBLE else math.exp(gap)


@inline
def _posterior(likelihoods: Floats, first: int, share: float) -> tuple[float, float, float]:
    none = likelihoods[first] * (1 - share) * (1 - share)
    one = likelihoods[first + 1] * 2 * share * (1 - share)
    two = likelihoods[first + 2] * share * share
    scale = 1 / (none + one + two)
    return none * scale, one * scale, two * scale


@in_place
def _averaged(
    alt: int, depth: int, share: float, fit: Floats, work: Floats
) -> tuple[float, float, float]:
    """As in BBmix: normalise within each draw, then take the mean."""
    for at in range(work.shape[1]):
        work[0, at], work[1, at] = alt, depth
    _likelihoods(work[0], work[1], fit[0], fit[1], work[2])
    none = one = two = 0.0
    draws = work.shape[1] // 3 - 1
    for draw in range(1, draws + 1):
        p = _posterior(work[2], 3 * draw, share)
        none, one, two = none + p[0], one + p[1], two + p[2]
    return none / draws, one / draws, two / draws


@in_place
def _estimate_frequency(likelihoods: Floats) -> float:
    """By EM, with half a copy of each allele added so that a lone sample is not its own prior."""
    share, alleles = 0.5, 2 * (len(likelihoods) // 3)
    for _ in range(_MAX_ROUNDS):
        copies = 0.0
        for first in range(0, len(likelihoods), 3):
            _, one, two = _posterior(likelihoods, first, share)
            copies += one + 2 * two
        before, share = share, (copies + 0.5) / (alleles + 1)
        if abs(share - before) < 1e-3 * share * (1 - share):
            break
    return share


def copies_of_alt(genotype: Ints) -> Ints:
    """0, 1 or 2 for each pair of alleles, or NO_CALL."""
    copies: Ints = np.maximum(genotype[..., 0] + genotype[..., 1], np.int8(NO_CALL))
    return copies


def dosage_of(probability: Floats) -> Floats:
    return probability[..., 1] + 2 * probability[..., 2]
