"""Counts on the logit scale, as the PCA and the z-scores see them."""

import numpy as np

from splicery.pipeline.jit import vectorised
from splicery.pipeline.stats.special import log
from splicery.storage.array_types import Floats, Ints


def centred_logits(k: Ints, n: Ints, pseudocount: float) -> tuple[Floats, Floats]:
    """logit((k + c) / (n + 2c)) less its row's mean, which a missing cell takes; and the means."""
    logits, means = np.empty(k.shape), np.empty(len(k))
    _centred_logits(k, n, float(pseudocount), logits, means)
    return logits, means


@vectorised
def _centred_logits(k: Ints, n: Ints, pseudocount: float, logits: Floats, means: Floats) -> None:
    for row in range(len(k)):
        successes, trials, out = k[row], n[row], logits[row]
        total = known = 0.0
        for i in range(len(out)):
            count = max(successes[i], 0)
            out[i] = log((count + pseudocount) / (trials[i] - count + pseudocount))
            total += out[i]
            known += successes[i] >= 0
        means[row] = mean = total / max(known, 1.0)
        for i in range(len(out)):
            out[i] = out[i] - mean if successes[i] >= 0 else 0.0
