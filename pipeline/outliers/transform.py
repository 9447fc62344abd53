"""Counts on the logit scale, as the PCA and the z-scores see them."""

import numpy as np

from splicery.pipeline.jit import vectorised
from splicery.pipeline.outliers.settings import Settings
from splicery.pipeline.stats.special import log
from splicery.storage.array_types import Bools, Floats, Ints


def informative(k: Ints, n: Ints, settings: Settings) -> Bools:
    """The cells that have a ratio. For FRASER's decoders, one without reads has the ratio 1/2."""
    return n > 0 if settings.decoder == "loo" else k >= 0


def centred_logits(k: Ints, n: Ints, settings: Settings) -> tuple[Floats, Floats]:
    """logit((k + c) / (n + 2c)) less its row's mean, 0 where there is no ratio; and the means."""
    logits, means = np.empty(k.shape), np.empty(len(k))
    _centred_logits(k, n, informative(k, n, settings), float(settings.pseudocount), logits, means)
    return logits, means


@vectorised
def _centred_logits(
    k: Ints, n: Ints, used: Bools, pad: float, logits: Floats, means: Floats
) -> None:
    for row in range(len(k)):
        successes, trials, is_used, out = k[row], n[row], used[row], logits[row]
        total = known = 0.0
        for i in range(len(out)):
            count = max(successes[i], 0)
            out[i] = log((count + pad) / (trials[i] - count + pad))
            total += out[i]
            known += is_used[i]
        means[row] = mean = total / max(known, 1.0)
        for i in range(len(out)):
            out[i] = (out[i] - mean) * is_used[i]
