"""The passes that store a fit's counts and find the samples' latent factors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from splicery.pipeline.job import Job
from splicery.pipeline.outliers.leave_out import shrinkage_of
from splicery.pipeline.outliers.metrics import Ratios
from splicery.pipeline.outliers.model import Model
from splicery.pipeline.outliers.predictive import calibration
from splicery.pipeline.outliers.settings import Settings
from splicery.pipeline.outliers.transform import centred_logits
from splicery.pipeline.stats.latent import Gram, Spectrum, hard_threshold, share_count
from splicery.pipeline.tiling import spans
from splicery.storage import schema
from splicery.storage.array_types import Floats
from splicery.storage.dataset import Dataset
from splicery.storage.errors import SpliceryError

FRASER_FALLBACK_Q = 2
_GRAM_ROWS = 256
_RATIO = schema.call_count, schema.call_total

Provider = Callable[[Any], Ratios]
"""Gives the ratios of a tile of a fit's rows."""


@dataclass(frozen=True)
class Decomposition:
    fit: Dataset
    settings: Settings
    known: Floats
    """Orthonormal: the intercept and the covariates."""
    q: int | None
    """None asks for the hard threshold."""
    is_trial: bool = False
    """A trial only ranks cells, and so needs no calibration."""


def tiles_of(fit: Dataset) -> list[slice]:
    return spans(fit.shape(schema.call_count)[0], fit.chunks(schema.call_count)[0])


def find_factors(job: Job, request: Decomposition, provider: Provider) -> Dataset:
    """Store the ratios that `provider` gives for each tile, and the factors of them."""
    tiles = tiles_of(request.fit)
    count = min(len(tiles), share_count(len(request.known)))
    with job.store.scratch() as scratch:
        shares = [(Dataset(scratch / str(share)), tiles[share::count]) for share in range(count)]
        task = partial(_store_and_sum, request.fit, request.settings, provider)
        sums = job.runner.map("Comparing samples", task, shares)
        return job.runner.one("Finding latent factors", partial(_solve, request), sums)


def _store_and_sum(
    fit: Dataset, settings: Settings, provider: Provider, share: tuple[Dataset, Sequence[slice]]
) -> Dataset:
    """The share also keeps its part of the rows on which the test is calibrated."""
    scratch, tiles = share
    features, samples = fit.shape(schema.call_count)
    gram, kept = Gram(samples), []
    subset = np.linspace(0, features - 1, min(features, calibration.ROWS)).astype(int)
    for tile in tiles:
        k, n, nonsplit = provider(tile)
        fit.write(schema.call_count, k, tile.start, 0)
        fit.write(schema.call_total, n, tile.start, 0)
        if nonsplit is not None:
            fit.write(schema.call_nonsplit, nonsplit, tile.start, 0)
        for rows in spans(len(k), _GRAM_ROWS):
            gram.add(centred_logits(k[rows], n[rows], settings)[0])
        own = subset[(subset >= tile.start) & (subset < tile.stop)] - tile.start
        kept.append((k[own], n[own]))
    for variable, pieces in zip(_RATIO, zip(*kept, strict=True), strict=True):
        scratch.put(variable, np.vstack(pieces))
    return gram.save(scratch)


def _solve(request: Decomposition, shares: Sequence[Dataset]) -> Dataset:
    fit = request.fit
    _write_factors(request, Gram.total(len(request.known), shares))
    if request.settings.dispersion == "predictive" and not request.is_trial:
        k, n = (np.vstack([share.read(variable) for share in shares]) for variable in _RATIO)
        scales, prior = Model.of(fit, request.settings).calibrate(k, n)
        fit.put(schema.sample_scale, scales)
        fit.put(schema.dispersion_prior, prior)
    return fit


def _write_factors(request: Decomposition, gram: Gram) -> None:
    fit, (samples, known_count) = request.fit, request.known.shape
    features = fit.shape(schema.call_count)[0]
    known_variances, rotation = np.linalg.eigh(gram.remove(request.known)[1:, 1:])
    spectrum = Spectrum(gram)
    values = spectrum.singular_values[: min(features, samples - known_count + 1)]
    threshold = hard_threshold(values, features, samples - known_count + 1)
    q = _dimension(request, int((values > threshold).sum()), spectrum.rank)

    noise = float(np.mean(values[q:] ** 2))
    variances = np.concatenate([[0], known_variances, values[:q] ** 2])
    known = np.hstack([request.known[:, :1], request.known[:, 1:] @ rotation])
    fit.put(schema.sample_factor, np.hstack([known, spectrum.factors(q)]))
    fit.put(schema.factor_shrinkage, shrinkage_of(variances, noise))
    fit.put(schema.singular_value, values)
    fit.attrs.update(q=q, hard_threshold=threshold)


def _dimension(request: Decomposition, above_threshold: int, rank: int) -> int:
    # With every dimension used, each ratio would be its own expectation.
    most = max(0, rank - 1)
    if request.q is None:
        fallback = 0 if request.settings.decoder == "loo" else FRASER_FALLBACK_Q
        return min(above_threshold or fallback, most)
    if request.q > most and request.settings.q != "search":
        raise SpliceryError(f"q = {request.q} leaves nothing to test; these counts allow {most}")
    return min(request.q, most)
