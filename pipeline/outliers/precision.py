"""Precision and recall from histograms of scores, which tiles can sum."""

import numpy as np

from splicery.storage.array_types import Floats, Ints

_BINS = 4096
_BINS_PER_UNIT = 512


def score_histograms(scores: Floats, injected: Floats) -> Ints:
    """Two rows: the scores of untouched cells, and those of injected ones."""
    counted = ~np.isnan(scores + injected)
    bins = (np.log1p(scores[counted]) * _BINS_PER_UNIT).astype(np.int32).clip(0, _BINS - 1)
    return np.bincount(bins + _BINS * (injected[counted] != 0), minlength=2 * _BINS).reshape(2, -1)


def average_precision(histograms: Ints) -> float:
    """The area under the precision-recall curve; 0 if nothing was injected."""
    others, injected = histograms[:, ::-1]
    precision = injected.cumsum() / np.maximum((others + injected).cumsum(), 1)
    return float(precision @ injected / max(injected.sum(), 1))
