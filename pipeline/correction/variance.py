"""How much of the variance of PSI each term explains on its own."""

import numpy as np

from splicery.pipeline.correction.design import Design
from splicery.pipeline.jit import in_place, vectorised
from splicery.storage.array_types import Bools, Floats, Ints

EXPLAINED, BY_CHANCE, TOTAL = range(3)


def sums_of_squares(design: Design, starts: Ints, psi: Floats, used: Bools) -> Floats:
    """For each term: the squares that it explains, that it would by chance, and all of them.

    `used` marks the samples that count for each LSV.
    """
    squares = np.zeros((3, len(design.effects)))
    rows, weights = np.repeat(np.arange(len(used)), np.diff(starts)), used.astype(float)
    samples = weights.sum(axis=1)[rows]
    deviations = np.empty_like(psi)
    _centre(psi, weights, rows, deviations)
    totals = np.vecdot(deviations, deviations)
    for place, effect in enumerate(design.effects):
        values = effect.term.values
        if effect.term.levels:
            sums, sizes = (
                _level_sums(each, values, effect.width) for each in (deviations, weights)
            )
            freedom = np.count_nonzero(sizes, axis=1) - 1
        else:
            sums = deviations @ values[:, None]
            spread = weights @ values**2 - (weights @ values) ** 2 / weights.sum(axis=1).clip(1)
            sizes, freedom = spread[:, None], spread > 1e-9
        explained = (sums**2 / np.where(sizes > 1e-9, sizes, np.inf)[rows]).sum()
        by_chance = totals @ (freedom[rows] / (samples - 1).clip(1))
        squares[:, place] = explained, by_chance, totals.sum()
    return squares


def _level_sums(values: Floats, codes: Ints, levels: int) -> Floats:
    sums = np.zeros((len(values), levels))
    _add_by_level(values, codes.astype(np.uint32), sums)
    return sums


@in_place
def _add_by_level(values: Floats, codes: Ints, sums: Floats) -> None:
    for row in range(len(values)):
        for sample in range(len(codes)):
            sums[row, codes[sample]] += values[row, sample]


@vectorised
def _centre(psi: Floats, weights: Floats, lsvs: Ints, deviations: Floats) -> None:
    for row in range(len(psi)):
        weight, total, count = weights[lsvs[row]], 0.0, 0.0
        for sample in range(len(weight)):
            total += weight[sample] * psi[row, sample]
            count += weight[sample]
        mean = total / max(count, 1.0)
        for sample in range(len(weight)):
            deviations[row, sample] = weight[sample] * (psi[row, sample] - mean)
