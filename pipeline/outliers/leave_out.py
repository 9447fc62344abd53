"""Predicts each sample from the factors as if it, and its relatives, had not been in the fit."""

import numpy as np
from scipy import sparse

from splicery.storage.array_types import Floats, Ints

_LEAST_REMAINDER = 1e-6


class LeaveOut:
    """The closed form for a linear smoother H: (I - H_FF)^-1 ((H x)_F - H_FF x_F) for family F."""

    def __init__(self, factors: Floats, shrinkage: Floats, families: Ints) -> None:
        self._encoder = factors * shrinkage
        leverage = np.einsum("ij,ij->i", self._encoder, factors)
        inflation = 1 / np.maximum(1 - leverage, _LEAST_REMAINDER)
        self._decoder = factors * inflation[:, None]
        own = sparse.diags_array(leverage * inflation).tolil()
        for family in np.flatnonzero(np.bincount(families) > 1):
            members = np.flatnonzero(families == family)
            block = self._encoder[members] @ factors[members].T
            remainder = (1 + _LEAST_REMAINDER) * np.eye(len(members)) - block
            self._decoder[members] = np.linalg.solve(remainder, factors[members])
            own[np.ix_(members, members)] = np.linalg.solve(remainder, block)
        self._own = own.tocsr()

    def __call__(self, centred: Floats) -> Floats:
        predicted: Floats = (centred @ self._encoder) @ self._decoder.T
        predicted -= (self._own @ centred.T).T
        return predicted


def shrinkage_of(variances: Floats, noise: float) -> Floats:
    """The share of each factor's variance that is not noise, as in probabilistic PCA."""
    shares: Floats = 1 - noise / np.maximum(variances, max(noise, 1e-300))
    return shares * (variances > 0)
