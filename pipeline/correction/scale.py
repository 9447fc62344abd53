"""The smoothed-towards-zero logarithm: ln x above 2, and below it the parabola through 0 that
meets it in value and slope."""

import math

import numpy as np

from splicery.storage.array_types import Floats

_KNOT = 2.0
_SQUARE, _LINEAR = (1 - math.log(2)) / 4, math.log(2) - 0.5
_LARGEST = 50.0


def stzl(rates: Floats) -> Floats:
    above = np.log(np.maximum(rates, _KNOT))
    return np.where(rates > _KNOT, above, rates * (_SQUARE * rates + _LINEAR))


def stzl_slope(rates: Floats) -> Floats:
    return np.where(rates > _KNOT, 1 / np.maximum(rates, _KNOT), 2 * _SQUARE * rates + _LINEAR)


def stzl_inverse(values: Floats) -> Floats:
    """Negative values give 0."""
    values = values.clip(0, _LARGEST)
    below = 2 * values / (_LINEAR + np.sqrt(_LINEAR**2 + 4 * _SQUARE * values))
    return np.where(values > math.log(_KNOT), np.exp(values), below)
