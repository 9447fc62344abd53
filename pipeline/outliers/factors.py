"""The passes that store a fit's counts and find the samples' latent factors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from splicery.pipeline.decomposition import decompose
from splicery.pipeline.job import Job
from splicery.pipeline.outliers.leave_out import shrinkage_of
from splicery.pipeline.outliers.metrics import Ratios
from splicery.pipeline.outliers.model import Model
from splicery.pipeline.outliers.predictive import calibration
from splicery.pipeline.outliers.settings import Settings
from splicery.pipeline.outliers.transform import centred_logits
from splicery.pipeline.stats.latent import Gram, Spectrum, hard_threshold
from splicery.pipeline.tiling import spans
from splicery.storage import schema
from splicery.storage.array_types import Floats
from splicery.storage.dataset import Dataset
from splicery.storage.errors import SpliceryError
from splicery.storage.objects import Folder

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
    with job.store.scratch() as subset:
        rows_of = partial(_stored_logits, request, provider, subset)
        solve = partial(_write_factors, request)
        fit = decompose(job, len(request.known), tiles_of(request.fit), rows_of, solve)
        if request.settings.dispersion != "predictive" or request.is_trial:
            return fit
        return job.runner.one(
            "Calibrating the test", partial(_calibrate, request.settings, subset), fit
        )


def _stored_logits(
    request: Decomposition, provider: Provider, subset: Folder, tile: slice
) -> Iterator[Floats]:
    """The tile also sets aside its part of the rows on which the test is calibrated."""
    fit, (k, n, nonsplit) = request.fit, provider(tile)
    chosen = calibration.chosen_rows(*fit.shape(schema.call_count))
    chosen = chosen[(chosen >= tile.start) & (chosen < tile.stop)] - tile.start
    aside = Dataset(subset / str(tile.start))
    for variable, values in zip(_RATIO, (k, n), strict=True):
        fit.write(variable, values, tile.start, 0)
        aside.put(variable, values[chosen])
    aside.finish()
    if nonsplit is not None:
        fit.write(schema.call_nonsplit, nonsplit, tile.start, 0)
    for rows in spans(len(k), _GRAM_ROWS):
        yield centred_logits(k[rows], n[rows], request.settings)[0]


def _calibrate(settings: Settings, subset: Folder, fit: Dataset) -> Dataset:
    pieces = [Dataset.get(subset / str(tile.start)) for tile in tiles_of(fit)]
    k, n = (np.vstack([piece.read(variable) for piece in pieces]) for variable in _RATIO)
    scales, prior = Model.of(fit, settings).calibrate(k, n)
    fit.put(schema.sample_scale, scales)
    fit.put(schema.dispersion_prior, prior)
    return fit


def _write_factors(request: Decomposition, gram: Gram) -> Dataset:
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
    return fit


def _dimension(request: Decomposition, above_threshold: int, rank: int) -> int:
    # With every dimension used, each ratio would be its own expectation.
    most = max(0, rank - 1)
    if request.q is None:
        fallback = 0 if request.settings.decoder == "loo" else FRASER_FALLBACK_Q
        return min(above_threshold or fallback, most)
    if request.q > most and request.settings.q != "search":
        raise SpliceryError(f"q = {request.q} leaves nothing to test; these counts allow {most}")
    return min(request.q, most)
