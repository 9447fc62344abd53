"""FRASER's model of some rows: expected ratios from the factors, one rho a row, and p-values."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from splicery.pipeline.outliers.regression import regress
from splicery.pipeline.outliers.settings import Settings
from splicery.pipeline.outliers.transform import centred_logits
from splicery.pipeline.stats.betabinomial import MEAN_MARGIN, two_sided_log_p
from splicery.pipeline.stats.concentration import fit_concentrations
from splicery.storage.array_types import Floats, Ints

PENALTY, PENALISED_LIMIT = 1e-4, 30.0
PSEUDOCOUNT_LIMIT = float(np.log(1e8))


class Fitted(NamedTuple):
    logits: Floats
    rho: Floats
    log_p: Floats


def fit_rows(k: Ints, n: Ints, factors: Floats, settings: Settings) -> Fitted:
    centred, means = centred_logits(k, n, settings.pseudocount)
    logits = (centred @ factors) @ factors.T + means[:, None]
    counts, trials = np.maximum(k, 0).astype(float), n.astype(float)
    padded = counts + settings.pseudocount, trials + 2 * settings.pseudocount
    weights = (k >= 0).astype(float)
    if settings.decoder in ("betabinomial", "huber"):
        robust = settings.decoder == "huber"
        weights = regress(*padded, weights, factors, logits, PSEUDOCOUNT_LIMIT, robust)
    mean = np.clip(expit(logits), MEAN_MARGIN, 1 - MEAN_MARGIN)
    if settings.dispersion == "penalised":
        fitted = fit_concentrations(counts, trials, mean, weights, PENALTY, PENALISED_LIMIT)
    else:
        fitted = fit_concentrations(*padded, mean, weights, 0.0, PSEUDOCOUNT_LIMIT)
    concentration = np.repeat(np.exp(fitted), k.shape[1])
    log_p = two_sided_log_p(counts.ravel(), trials.ravel(), mean.ravel(), concentration)
    return Fitted(logits, expit(-fitted), log_p.reshape(k.shape))
