"""Which cells of a fit pass the user's cut-offs."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from splicery.pipeline.outliers.settings import Settings
from splicery.pipeline.outliers.significance import (
    CELL_VARIABLES,
    Hierarchy,
    by_gene,
    sample_scores,
)
from splicery.storage import schema
from splicery.storage.array_types import Array, Bools, Floats, Ints
from splicery.storage.dataset import Dataset, Table
from splicery.storage.errors import SpliceryError
from splicery.storage.formats.gene_panel import GenePanel

DIGITS = 6
"""Significant digits of the reported values, to which the cut-offs apply."""
_WHOLE = ("feature", "sample", "gene", "count", "total")


@dataclass(frozen=True)
class Cutoffs:
    """All inclusive."""

    fdr: float = 0.1
    delta: float = 0.1
    min_count: int = 5

    def __post_init__(self) -> None:
        if not (0 < self.fdr <= 1 and 0 <= self.delta <= 1 and self.min_count >= 0):
            raise SpliceryError(
                "the FDR must be in (0, 1], delta in [0, 1] and the minimum count 0 or more"
            )


def stored_cells(fit: Dataset, settings: Settings, cutoffs: Cutoffs) -> Table:
    """The candidates that pass the cut-offs on effect and depth, once for each of their genes."""
    cells = fit.read_table(schema.candidates)
    cells |= {name: cells[name].astype(np.int64) for name in _WHOLE}
    return _with_effect(cells, settings, cutoffs)


def stored_calls(fit: Dataset, settings: Settings, cutoffs: Cutoffs) -> Table:
    """The called cells, each once."""
    cells = stored_cells(fit, settings, cutoffs)
    cells = take(cells, p_values(cells["adjusted_score"]) <= cutoffs.fdr)
    return take(cells, np.unique(cells["sample"] << 32 | cells["feature"], return_index=True)[1])


def scanned_cells(
    fit: Dataset, settings: Settings, cutoffs: Cutoffs, samples: Ints, panels: Sequence[GenePanel]
) -> Iterator[Table]:
    """Each sample's cells from the matrices, for an FDR of 1 or for panels."""
    hierarchy, names = Hierarchy.of(fit), fit.read(schema.sample_id)
    symbols = np.array([name.casefold() for name in hierarchy.gene_names], object)
    # A little below the cut-off, which is applied to rounded values later.
    level = -math.log10(cutoffs.fdr) - 1e-4
    block_of = samples // fit.chunks(schema.call_score)[1]
    for block in (samples[block_of == number] for number in np.unique(block_of)):
        stored = {
            name: fit.read(variable, slice(None), block)
            for name, variable in CELL_VARIABLES.items()
            if variable in fit
        }
        for column, (sample, raw) in enumerate(zip(block, sample_scores(fit, block), strict=True)):
            scores = hierarchy.adjust(raw)
            subsets = {
                p.name: hierarchy.adjust(raw, _members(p, names[sample], symbols)) for p in panels
            }
            reaching = [hierarchy.reaching(each, level) for each in (scores, *subsets.values())]
            cells = hierarchy.cells(sample, scores, np.flatnonzero(np.any(reaching, axis=0)))
            for name, subset in subsets.items():
                cells[f"adjusted_score_{name}"] = subset.adjusted[cells["feature"]]
                cells[f"gene_adjusted_score_{name}"] = by_gene(subset.gene_adjusted, cells["gene"])
            cells["nonsplit"] = np.full(len(cells["feature"]), np.nan)
            cells |= {name: matrix[cells["feature"], column] for name, matrix in stored.items()}
            yield _with_effect(cells, settings, cutoffs)


def _members(panel: GenePanel, sample: str, symbols: Array) -> Bools:
    genes = {gene.casefold() for gene in panel.shared | panel.by_sample.get(sample, frozenset())}
    return np.array([symbol in genes for symbol in symbols], bool)


def _with_effect(cells: Table, settings: Settings, cutoffs: Cutoffs) -> Table:
    pad = settings.pseudocount * settings.delta_pseudocount
    with np.errstate(invalid="ignore"):
        observed = (cells["count"] + pad) / (cells["total"] + 2 * pad)
    cells["delta"] = np.round(observed - expit(cells["expected_logit"].astype(float)), DIGITS)
    is_large = (np.abs(cells["delta"]) >= cutoffs.delta) | (cutoffs.delta == 0)
    return take(cells, is_large & (cells["total"] >= cutoffs.min_count))


def take(table: Table, rows: Ints | Bools) -> Table:
    return {name: column[rows] for name, column in table.items()}


def p_values(scores: Floats) -> Floats:
    """From scores, rounded so that they print as short decimals."""
    places = np.ceil(np.nan_to_num(scores)) + DIGITS - 1
    digits = np.rint(10 ** (places - scores))
    # Powers of ten are exact up to 22; beyond, only parsing gives the nearest number.
    is_tiny = places > 22
    values: Floats = digits / 10 ** np.minimum(places, 22)
    tiny = zip(digits[is_tiny], places[is_tiny], strict=True)
    values[is_tiny] = [float(f"{digit:.0f}e-{place:.0f}") for digit, place in tiny]
    return values
