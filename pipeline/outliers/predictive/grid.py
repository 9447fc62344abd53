"""One row's likelihood on a grid of level and concentration, with its extreme cells left out.

The grid's bins are the same for all rows, so that they can share a prior. A row's nodes are
shifted within the bins, so that one node falls on its robust fit.
"""

import math
from typing import NamedTuple

import numpy as np

from splicery.pipeline.jit import in_place, vectorised
from splicery.pipeline.outliers.predictive.robust_fit import (
    log_odds_against_noise,
    log_ways,
    shapes,
)
from splicery.storage.array_types import Floats, Ints

STEP = 0.75
LEVEL_BINS = 18
"""On each side of a logit of zero."""
CONCENTRATION_BINS = 13
SUSPECT_BELOW = 1e-4
EXACT_CELLS = 48
"""A long row keeps so many cells at each end, and twice as many quantiles between."""
IMPOSSIBLE = -1e30
_NEGLIGIBLE = 12.0


class Row(NamedTuple):
    k: Floats
    n: Floats
    scales: Floats
    offsets: Floats
    """The cells' expected logits less `level`."""
    level: float
    log_concentration: float
    log_p: Floats
    """From the robust fit, taken as exact."""

    def extreme_cells(self) -> Ints:
        """Most extreme first."""
        cells = np.flatnonzero(self.log_p < math.log(SUSPECT_BELOW))
        return cells[np.argsort(self.log_p[cells], stable=True)]

    def nodes(self) -> tuple[Floats, Floats]:
        levels = self.level % STEP + STEP * np.arange(-LEVEL_BINS, LEVEL_BINS)
        ts = self.log_concentration % STEP + STEP * np.arange(-1, CONCENTRATION_BINS - 1)
        return levels, np.exp(ts)


def most_carriers(samples: int) -> int:
    """How many samples may share an event and still be left out together."""
    return max(min(8, samples // 3), samples // 20)


def log_likelihoods(row: Row, suspects: Ints) -> Floats:
    """By the number of suspects left out, level and concentration; on the raw counts.

    It is relative to uniform noise, which is what a cell that is left out is taken for.
    """
    cells, weights = _representatives(row, suspects)
    hits = row.k[cells]
    table = np.array(
        [hits, row.n[cells] - hits, np.exp(-row.offsets[cells]), 1 / row.scales[cells], weights]
    )
    grid = np.full((len(suspects) + 1, 2 * LEVEL_BINS, CONCENTRATION_BINS), IMPOSSIBLE)
    home = min(max(math.floor(row.level / STEP) + LEVEL_BINS, 0), 2 * LEVEL_BINS - 1)
    _walk_grid(table, *row.nodes(), home, np.full((3, len(cells) + 1), IMPOSSIBLE), grid)
    return grid


def _representatives(row: Row, suspects: Ints) -> tuple[Ints, Floats]:
    """Cells, suspects first, and weights with which they stand for the whole row."""
    is_other = row.n > 0
    is_other[suspects] = False
    cells = np.flatnonzero(is_other)
    weights = np.ones(len(suspects) + min(len(cells), 4 * EXACT_CELLS))
    if len(cells) > 4 * EXACT_CELLS:
        n, mean = row.n[cells], 1 / (1 + np.exp(-row.level - row.offsets[cells]))
        variance = n * mean * (1 - mean) * (1 + n * math.exp(-row.log_concentration))
        residuals = (row.k[cells] - n * mean) / np.sqrt(variance + 1e-12)
        # Equal counts are common, and the order of the samples must not decide between them.
        cells = cells[np.argsort(residuals + 1e-9 * row.scales[cells])]
        stride = (len(cells) - 2 * EXACT_CELLS) / (2 * EXACT_CELLS)
        middle = EXACT_CELLS + ((np.arange(2 * EXACT_CELLS) + 0.5) * stride).astype(int)
        cells = np.concatenate([cells[:EXACT_CELLS], cells[-EXACT_CELLS:], cells[middle]])
        weights[-2 * EXACT_CELLS :] = stride
    return np.concatenate([suspects, cells]), weights


@in_place
def _walk_grid(
    table: Floats, levels: Floats, concentrations: Floats, home: int, work: Floats, grid: Floats
) -> None:
    """At each concentration, walk out from the fitted level until the likelihood has died away."""
    hits, misses, odds, tightness, weights = table[0], table[1], table[2], table[3], table[4]
    ways, terms, best = work[0], work[1], work[2]
    for i in range(len(hits)):
        ways[i] = log_ways(hits[i], misses[i])
    for column in range(len(concentrations)):
        for direction in (1, -1):
            node, is_promising = home - (direction < 0), True
            while is_promising and 0 <= node < len(levels):
                at = math.exp(-levels[node]), concentrations[column]
                total = _log_likelihood(hits, misses, odds, tightness, at, ways, weights, terms)
                is_promising = False
                for left_out in range(len(grid)):
                    total -= terms[left_out - 1] if left_out else 0.0
                    grid[left_out, node, column] = total
                    best[left_out] = max(best[left_out], total)
                    is_rising = node != home and total > grid[left_out, node - direction, column]
                    is_promising |= is_rising or total > best[left_out] - _NEGLIGIBLE
                node += direction


@vectorised
def _log_likelihood(
    hits: Floats,
    misses: Floats,
    odds: Floats,
    tightness: Floats,
    at: tuple[float, float],
    ways: Floats,
    weights: Floats,
    terms: Floats,
) -> float:
    total = 0.0
    for i in range(len(hits)):
        alpha, beta = shapes(odds[i] * at[0], at[1] * tightness[i])
        terms[i] = ways[i] + log_odds_against_noise(hits[i], misses[i], alpha, beta)
        total += weights[i] * terms[i]
    return total
