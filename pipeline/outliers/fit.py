"""The pass that fits and tests each tile of rows."""

import math
from functools import partial

import numpy as np

from splicery.pipeline.job import Job
from splicery.pipeline.outliers.factors import tiles_of
from splicery.pipeline.outliers.model import Fitted, Model
from splicery.pipeline.outliers.settings import Settings
from splicery.pipeline.outliers.transform import centred_logits, informative
from splicery.pipeline.tiling import cached_spans
from splicery.storage import schema
from splicery.storage.array_types import Array, Floats, Ints
from splicery.storage.dataset import Dataset, stacked

Columns = dict[schema.Variable, Array]


def fit_features(job: Job, fit: Dataset, settings: Settings) -> None:
    tiles = job.runner.map("Testing junctions", partial(_test_tile, fit, settings), tiles_of(fit))
    for variable, values in stacked(tiles).items():
        fit.put(variable, values)


def _test_tile(fit: Dataset, settings: Settings, tile: slice) -> Columns:
    k, n = fit.read(schema.call_count, tile), fit.read(schema.call_total, tile)
    nonsplit = fit.read(schema.call_nonsplit, tile) if schema.call_nonsplit in fit else None
    model = Model.of(fit, settings)
    logits, scores = np.empty(k.shape, np.float32), np.empty(k.shape, np.float32)
    summaries = []
    for rows in cached_spans(*k.shape):
        fitted = model.fit(k[rows], n[rows])
        logits[rows], scores[rows] = fitted.logits, fitted.log_p / -math.log(10)
        summaries.append(_summary(k[rows], n[rows], fitted, settings))
        if nonsplit is not None:
            summaries[-1][schema.feature_nonsplit_q99] = _top_share(nonsplit[rows], n[rows])
    scores[k < 0] = np.nan
    fit.write(schema.call_expected_logit, logits, tile.start, 0)
    fit.write(schema.call_score, scores, tile.start, 0)
    return stacked(summaries)


def _summary(k: Ints, n: Ints, fitted: Fitted, settings: Settings) -> Columns:
    samples = np.count_nonzero(k >= 0, axis=1)
    has_ratio = informative(k, n, settings)
    ratios = np.count_nonzero(has_ratio, axis=1)
    residuals, means = centred_logits(k, n, settings)
    residuals -= fitted.logits
    residuals *= has_ratio
    shift = residuals.sum(axis=1) / ratios.clip(1)
    squares = np.einsum("ij,ij->i", residuals, residuals) - ratios * shift**2
    return {
        schema.feature_rho: fitted.rho,
        schema.feature_samples: samples,
        schema.feature_mean_count: k.clip(0).sum(axis=1) / samples.clip(1),
        schema.feature_mean_total: n.sum(axis=1) / samples.clip(1),
        schema.feature_residual_mean: shift + means,
        schema.feature_residual_sd: np.sqrt(squares.clip(0) / (ratios - 1).clip(1)),
    }


def _top_share(nonsplit: Ints, n: Ints) -> Floats:
    """The 99th percentile of nonsplit / n over the covered cells; `nanquantile` is far slower."""
    with np.errstate(invalid="ignore", divide="ignore"):
        shares = np.sort(np.divide(nonsplit * (n > 0), n, dtype=np.float32), axis=1)
    place = 0.99 * (np.count_nonzero(n, axis=1) - 1).clip(0)
    rows = np.arange(len(n))
    lower, upper = shares[rows, place.astype(int)], shares[rows, np.ceil(place).astype(int)]
    share: Floats = lower + (upper - lower) * (place % 1)
    return share
