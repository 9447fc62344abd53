"""Latent factors of the samples: an exact PCA from a Gram matrix that is summed over tiles."""

import math
from bisect import bisect_left
from collections.abc import Iterable
from importlib import import_module

import numpy as np
import scipy
from threadpoolctl import threadpool_limits

from splicery.pipeline.tiling import spans
from splicery.storage import schema
from splicery.storage.array_types import Floats
from splicery.storage.dataset import Dataset

MAX_SAMPLES = 12_000
"""The Gram matrix of this many takes 1.15 GB of a worker's 2."""
MIN_SHARES = 16

_SHARE_BYTES = 2 << 30
_PANEL = 512
_NEGLIGIBLE = 1e-10
_ANGLES = 1 << 50


def share_count(samples: int) -> int:
    """How many tasks may each write a share of the Gram matrix, without flooding the store."""
    return max(MIN_SHARES, _SHARE_BYTES // (4 * samples**2))


def one_thread() -> threadpool_limits:
    """SciPy has a BLAS of its own, which a task's limit misses if the task is what loads it."""
    import_module("scipy.linalg")
    return threadpool_limits(1)


class Gram:
    """The lower triangle of a samples-by-samples matrix, changed in place throughout."""

    def __init__(self, samples: int) -> None:
        self.matrix = np.zeros((samples, samples), order="F")

    def add(self, rows: Floats) -> None:
        """Add centred rows of features by samples."""
        if len(rows):
            scipy.linalg.blas.dsyrk(1.0, rows.T, 1.0, self.matrix, lower=True, overwrite_c=True)

    def save(self, scratch: Dataset) -> Dataset:
        scratch.declare(schema.gram, self.matrix.shape, (_PANEL, _PANEL))
        for panel in spans(len(self.matrix), _PANEL):
            scratch.write(schema.gram, self.matrix.T[panel, panel.start :], *[panel.start] * 2)
        return scratch

    @classmethod
    def total(cls, samples: int, shares: Iterable[Dataset]) -> "Gram":
        gram = cls(samples)
        for share in shares:
            for panel in spans(samples, _PANEL):
                rest = slice(panel.start, None)
                gram.matrix.T[panel, rest] += share.read(schema.gram, panel, rest)
        return gram

    def remove(self, known: Floats) -> Floats:
        """Project out orthonormal columns, as if they had been regressed out of every feature.

        Returns the part of the matrix that lay within them.
        """
        product = scipy.linalg.blas.dsymm(1.0, self.matrix, known, lower=True)
        within: Floats = known.T @ product
        update = product - known @ within / 2
        scipy.linalg.blas.dsyr2k(
            -1.0, known, update, 1.0, self.matrix, lower=True, overwrite_c=True
        )
        return within


class Spectrum:
    """All singular values, and leading factors on request, from one tridiagonal reduction.

    It uses up the Gram matrix. `numpy.linalg.eigh` would need three times the memory.
    """

    def __init__(self, gram: Gram) -> None:
        size = len(gram.matrix)
        work = int(scipy.linalg.lapack.dsytrd_lwork(size, lower=True)[0])
        self._reflectors, self._diagonal, self._beside, self._scales, _ = (
            scipy.linalg.lapack.dsytrd(gram.matrix, lower=True, lwork=work, overwrite_a=True)
        )
        squares = scipy.linalg.eigvalsh_tridiagonal(
            self._diagonal, self._beside, lapack_driver="sterf"
        )
        squares[squares < _NEGLIGIBLE * max(squares[-1], _NEGLIGIBLE)] = 0
        self.singular_values: Floats = np.sqrt(squares[::-1])
        self.rank = int(np.count_nonzero(squares))

    def factors(self, count: int) -> Floats:
        """Orthonormal columns, each with its largest entry positive."""
        size = len(self._diagonal)
        if not count:
            return np.empty((size, 0))
        _, vectors = scipy.linalg.eigh_tridiagonal(
            self._diagonal, self._beside, select="i", select_range=(size - count, size - 1)
        )
        for panel in reversed(spans(size - 1, _PANEL)):
            below = slice(panel.start + 1, None)
            reflectors, scales = self._reflectors[below, panel], self._scales[panel]
            work = 64 * (count + 66)
            vectors[below] = scipy.linalg.lapack.dormqr(
                "L", "N", reflectors, scales, vectors[below], work
            )[0]
        largest = vectors[np.abs(vectors).argmax(axis=0), np.arange(count)]
        return np.ascontiguousarray((vectors * np.sign(largest))[:, ::-1])


def hard_threshold(singular_values: Floats, features: int, samples: int) -> float:
    """Gavish and Donoho's optimal cut-off for singular values, when the noise level is unknown."""
    ratio = min(features, samples) / max(features, samples)
    root = math.sqrt(ratio**2 + 14 * ratio + 1)
    coefficient = math.sqrt(2 * (ratio + 1) + 8 * ratio / (ratio + 1 + root))
    median = float(np.median(singular_values[: min(features, samples)]))
    return coefficient / math.sqrt(marchenko_pastur_median(ratio)) * median


def marchenko_pastur_median(ratio: float) -> float:
    root = math.sqrt(ratio)

    # The law's integral up to 1 + ratio - 2 root cos(angle), in closed form.
    def share_below(angle: float) -> float:
        turn = math.atan2(root * math.sin(angle), 1 - root * math.cos(angle))
        return (angle + math.sin(angle) / root - (1 - ratio) / ratio * turn) / math.pi

    # By bisection, since importing SciPy's root finders would take a tenth of a small run.
    step = math.pi / _ANGLES
    angle = step * bisect_left(range(_ANGLES), 0.5, key=lambda place: share_below(place * step))
    return 1 + ratio - 2 * root * math.cos(angle)
