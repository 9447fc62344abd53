"""Weighted least squares for each LSV, at several ridge penalties on the confounders."""

import math
from typing import NamedTuple

import numpy as np

from splicery.pipeline.correction.design import Design
from splicery.pipeline.jit import in_place, inline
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
    work = np.empty((2, width, width - lead + np.diff(starts).max(initial=0)))
    _regress(
        (design.columns, design.entries, design.is_removed, lead),
        (starts, values, weights, penalties),
        (work[0], work[1], np.empty(width), np.empty(width), np.empty(values.shape[1])),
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
    work: tuple[Floats, Floats, Floats, Floats, Floats],
    coefficients: Floats,
    residuals: Floats,
    log_determinants: Floats,
    ranks: Ints,
) -> None:
    """The normal equations have a row for each column of the design. The block of the `lead`
    columns is only a `diagonal`, so `normal` holds the other columns, then the connections."""
    columns, entries, is_removed, lead = design
    starts, values, weights, penalties = problem
    normal, reduced, diagonal, inverses, weighted = work
    for lsv in range(len(weights)):
        rows = slice(starts[lsv], starts[lsv + 1])
        size = rows.stop - rows.start
        _accumulate(columns, entries, lead, values[rows], weights[lsv], weighted, normal, diagonal)
        squares = _squares(values[rows], weights[lsv])
        for step in range(len(penalties)):
            explained, log_determinants[step, lsv], ranks[step, lsv] = _eliminate(
                normal, diagonal, is_removed, penalties[step], lead, size, reduced, inverses
            )
            residuals[step, lsv] = max(squares - explained, 0.0)
            _substitute(reduced, inverses, lead, coefficients[step, rows])


@inline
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
    rest = len(normal) - lead
    for column in range(len(normal)):
        diagonal[column] = 0
        for place in range(rest + len(values)):
            normal[column, place] = 0
    for term in range(len(columns)):
        own = columns[term]
        for sample in range(len(weights)):
            weighted[sample] = weights[sample] * entries[term, sample]
            diagonal[own[sample]] += weighted[sample] * entries[term, sample]
        for other in range(term + 1, len(columns)):
            for sample in range(len(weights)):
                place = np.uint32(columns[other, sample] - lead)
                normal[own[sample], place] += weighted[sample] * entries[other, sample]
        for row in range(len(values)):
            place = np.uint32(rest + row)
            for sample in range(len(weights)):
                normal[own[sample], place] += weighted[sample] * values[row, sample]
    for place in range(rest):
        normal[lead + place, place] = diagonal[lead + place]


@inline
def _squares(values: Floats, weights: Floats) -> float:
    total = 0.0
    for row in range(len(values)):
        for sample in range(len(weights)):
            total += weights[sample] * values[row, sample] ** 2
    return total


@inline
def _eliminate(
    normal: Floats,
    diagonal: Floats,
    is_removed: Bools,
    penalty: float,
    lead: int,
    size: int,
    reduced: Floats,
    inverses: Floats,
) -> tuple[float, float, int]:
    """Gauss's elimination on the upper triangle. A column that adds nothing is passed over."""
    rest = len(normal) - lead
    for column in range(len(normal)):
        for place in range(rest + size):
            reduced[column, place] = normal[column, place]
    explained, log_determinant, rank = 0.0, 0.0, 0
    for column in range(len(normal)):
        pivot = diagonal[column] if column < lead else reduced[column, column - lead]
        inverses[column] = 0
        if is_removed[column] and penalty > 0:
            pivot += penalty
        elif pivot <= _DEPENDENT * diagonal[column]:
            continue
        inverses[column] = 1 / pivot
        log_determinant, rank = log_determinant + math.log(pivot), rank + 1
        for later in range(max(column - lead + 1, 0), rest):
            factor = reduced[column, later] * inverses[column]
            if factor != 0:
                for place in range(later, rest + size):
                    reduced[lead + later, place] -= factor * reduced[column, place]
        for place in range(rest, rest + size):
            explained += reduced[column, place] ** 2 * inverses[column]
    return explained, log_determinant, rank


@inline
def _substitute(reduced: Floats, inverses: Floats, lead: int, coefficients: Floats) -> None:
    rest = len(reduced) - lead
    for row in range(len(coefficients)):
        for column in range(len(reduced) - 1, -1, -1):
            value = reduced[column, rest + row]
            for later in range(max(column - lead + 1, 0), rest):
                value -= reduced[column, later] * coefficients[row, lead + later]
            coefficients[row, column] = value * inverses[column]
