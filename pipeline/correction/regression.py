"""Weighted least squares for each LSV, at several ridge penalties on the confounders."""

from typing import NamedTuple

import numpy as np

from splicery.pipeline.correction.design import Design
from splicery.pipeline.jit import in_place, simd_inline, vectorised
from splicery.pipeline.stats.special import log
from splicery.storage.array_types import Bools, Floats, Ints

VANISHING_PENALTY = 1e-9
"""Against weights that sum to 1, it only settles what the samples leave open: in favour of what
is kept, and with an unseen batch as the average one."""
_DEPENDENT = 1e-10


class Solutions(NamedTuple):
    """The first axis of each is the penalty."""

    coefficients: Floats
    """By connection and column."""
    residuals: Floats
    """Each LSV's weighted squares, with the penalty."""
    log_determinants: Floats
    ranks: Ints


def regress(
    design: Design, starts: Ints, values: Floats, weights: Floats, penalties: Floats
) -> Solutions:
    """`values` are connections by samples, and `weights` LSVs by samples."""
    lead, width = int(design.edges[1]), int(design.edges[-1])
    shape = (len(penalties), len(weights))
    solutions = Solutions(
        np.empty((len(penalties), len(values), width)),
        np.empty(shape),
        np.empty(shape),
        np.empty(shape, np.int64),
    )
    work = np.empty((2, width - lead + np.diff(starts).max(initial=0), width))
    _regress(
        (design.columns, design.entries, design.is_removed, lead),
        (starts, values, weights, penalties),
        (work[0], work[1], np.empty((3, width)), np.empty(values.shape[1])),
        *solutions,
    )
    return solutions


def predict(design: Design, coefficients: Floats, terms: Bools | slice = slice(None)) -> Floats:
    """Connections by samples: the sum of some terms' effects."""
    predicted = np.zeros((len(coefficients), len(design.is_fitted)))
    _add_effects(design.columns[terms], design.entries[terms], coefficients, predicted)
    return predicted


@in_place
def _add_effects(columns: Ints, entries: Floats, coefficients: Floats, predicted: Floats) -> None:
    for row in range(len(predicted)):
        for term in range(len(columns)):
            for sample in range(predicted.shape[1]):
                effect = coefficients[row, columns[term, sample]]
                predicted[row, sample] += effect * entries[term, sample]


@in_place
def _regress(
    design: tuple[Ints, Floats, Bools, int],
    problem: tuple[Ints, Floats, Floats, Floats],
    work: tuple[Floats, Floats, Floats, Floats],
    coefficients: Floats,
    residuals: Floats,
    log_determinants: Floats,
    ranks: Ints,
) -> None:
    """An LDL' factorisation of the normal equations. The block of the `lead` columns is only a
    `diagonal`, so `normal` has rows for the other columns, and then for the connections."""
    columns, entries, is_removed, lead = design
    starts, values, weights, penalties = problem
    normal, reduced, vectors, weighted = work
    diagonal, inverses, scaled = vectors[0], vectors[1], vectors[2]
    for lsv in range(len(weights)):
        rows = slice(starts[lsv], starts[lsv + 1])
        size = len(diagonal) - lead + rows.stop - rows.start
        _accumulate(columns, entries, lead, values[rows], weights[lsv], weighted, normal, diagonal)
        squares = _squares(values[rows], weights[lsv])
        for step in range(len(penalties)):
            _factorise(
                normal[:size],
                diagonal,
                is_removed,
                penalties[step],
                lead,
                reduced,
                inverses,
                scaled,
            )
            explained = _substitute(reduced, inverses, lead, coefficients[step, rows])
            residuals[step, lsv] = max(squares - explained, 0.0)
            log_determinants[step, lsv], ranks[step, lsv] = _determinant(inverses)


@vectorised
def _accumulate(
    columns: Ints,
    entries: Floats,
    lead: int,
    values: Floats,
    weights: Floats,
    weighted: Floats,
    normal: Floats,
    diagonal: Floats,
) -> None:
    rest = len(diagonal) - lead
    normal[: rest + len(values)], diagonal[:] = 0, 0
    for term in range(len(columns)):
        own = columns[term]
        for sample in range(len(weights)):
            weighted[sample] = weights[sample] * entries[term, sample]
            diagonal[own[sample]] += weighted[sample] * entries[term, sample]
        for other in range(term + 1, len(columns)):
            for sample in range(len(weights)):
                row = columns[other, sample] - lead
                normal[row, own[sample]] += weighted[sample] * entries[other, sample]
        for row in range(len(values)):
            sums = normal[rest + row]
            for sample in range(len(weights)):
                sums[own[sample]] += weighted[sample] * values[row, sample]
    for row in range(rest):
        normal[row, lead + row] = diagonal[lead + row]


@vectorised
def _squares(values: Floats, weights: Floats) -> float:
    total = 0.0
    for row in range(len(values)):
        for sample in range(len(weights)):
            total += weights[sample] * values[row, sample] ** 2
    return total


@vectorised
def _factorise(
    normal: Floats,
    diagonal: Floats,
    is_removed: Bools,
    penalty: float,
    lead: int,
    reduced: Floats,
    inverses: Floats,
    scaled: Floats,
) -> None:
    for column in range(lead):
        inverses[column] = _inverse(
            diagonal[column], diagonal[column], is_removed[column] * penalty
        )
    for row in range(len(normal)):
        for column in range(lead):
            reduced[row, column] = normal[row, column]
    for column in range(lead, len(diagonal)):
        own = column - lead
        for earlier in range(column):
            scaled[earlier] = reduced[own, earlier] * inverses[earlier]
        for row in range(own, len(normal)):
            value = normal[row, column]
            for earlier in range(column):
                value -= scaled[earlier] * reduced[row, earlier]
            reduced[row, column] = value
        inverses[column] = _inverse(
            reduced[own, column], diagonal[column], is_removed[column] * penalty
        )


@simd_inline
def _inverse(pivot: float, whole: float, penalty: float) -> float:
    """0 for a column that adds nothing to those before it."""
    return 1 / (pivot + penalty) if (penalty > 0) | (pivot > _DEPENDENT * whole) else 0.0


@vectorised
def _substitute(reduced: Floats, inverses: Floats, lead: int, coefficients: Floats) -> float:
    """Solves for the coefficients, and returns the squares that they explain."""
    rest, explained = len(inverses) - lead, 0.0
    for row in range(len(coefficients)):
        for column in range(len(inverses)):
            coefficients[row, column] = reduced[rest + row, column] * inverses[column]
            explained += coefficients[row, column] * reduced[rest + row, column]
        for own in range(rest - 1, -1, -1):
            solved = coefficients[row, lead + own]
            for earlier in range(lead + own):
                coefficients[row, earlier] -= solved * reduced[own, earlier] * inverses[earlier]
    return explained


@vectorised
def _determinant(inverses: Floats) -> tuple[float, int]:
    """Its logarithm over the columns that add something, and their number."""
    total, rank = 0.0, 0
    for column in range(len(inverses)):
        total -= log(inverses[column] if inverses[column] > 0 else 1.0)
        rank += inverses[column] > 0
    return total, rank
