"""The passes that store a fit's counts and find the samples' latent factors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from splicery.pipeline.job import Job
from splicery.pipeline.outliers.metrics import Ratios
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
    scratch, tiles = share
    gram = Gram(fit.shape(schema.call_count)[1])
    for tile in tiles:
        k, n, nonsplit = provider(tile)
        fit.write(schema.call_count, k, tile.start, 0)
        fit.write(schema.call_total, n, tile.start, 0)
        if nonsplit is not None:
            fit.write(schema.call_nonsplit, nonsplit, tile.start, 0)
        for rows in spans(len(k), _GRAM_ROWS):
            gram.add(centred_logits(k[rows], n[rows], settings.pseudocount)[0])
    return gram.save(scratch)


def _solve(request: Decomposition, shares: Sequence[Dataset]) -> Dataset:
    fit, known = request.fit, request.known
    features, samples = fit.shape(schema.call_count)
    gram = Gram.total(samples, shares)
    gram.remove(known)
    spectrum = Spectrum(gram)
    threshold = hard_threshold(spectrum.singular_values, features, samples - known.shape[1] + 1)
    # With every dimension used, each ratio would be its own expectation.
    most = max(0, spectrum.rank - 1)
    q = request.q
    if q is None:
        q = int((spectrum.singular_values > threshold).sum())
        q = q or (0 if request.settings.decoder == "robust" else FRASER_FALLBACK_Q)
    elif q > most and request.settings.q != "search":
        raise SpliceryError(
            f"q = {q} leaves nothing to test: {samples:,} samples and {features:,} rows allow "
            f"at most {most}"
        )
    q = min(q, most)
    fit.put(schema.sample_factor, np.hstack([known, spectrum.factors(q)]))
    fit.put(schema.singular_value, spectrum.singular_values[:features])
    fit.attrs.update(q=q, hard_threshold=threshold)
    return fit
