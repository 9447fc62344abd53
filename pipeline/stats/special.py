"""Special functions without branches or library calls, so that loops over them use SIMD.

All take finite arguments above zero.
"""

import math

import numpy as np

from splicery.pipeline.jit import simd_inline

_LOG_2 = math.log(2)
_SQRT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_SHIFT = 6.0
"""The asymptotic series are used this far up, where they are good to about 1e-11."""


@simd_inline
def log(x: float) -> float:
    bits = np.float64(x).view(np.int64)
    exponent = (bits - _SQRT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (exponent << 52)).view(np.float64)
    return _twice_atanh((mantissa - 1) / (mantissa + 1)) + _LOG_2 * np.int32(exponent)


@simd_inline
def _twice_atanh(z: float) -> float:
    """For |z| < 0.172."""
    square = z * z
    fourth = square * square
    odd = 2 / 3 + fourth * (2 / 7 + fourth * (2 / 11 + fourth * (2 / 15 + fourth * (2 / 19))))
    even = 2 / 5 + fourth * (2 / 9 + fourth * (2 / 13 + fourth * (2 / 17)))
    return z * (2 + square * odd + fourth * even)


@simd_inline
def log1p(x: float) -> float:
    total = 1 + x
    return log(total) + (x - (total - 1)) / total


@simd_inline
def _shift_product(x: float) -> tuple[float, float, float]:
    """x (x + 1) ... (x + 5), and its first two derivatives."""
    u, slope = x * (x + 5), 2 * x + 5
    by_u = 24 + u * (20 + 3 * u)
    return u * (u + 4) * (u + 6), by_u * slope, (20 + 6 * u) * slope * slope + 2 * by_u


@simd_inline
def _stirling_remainder(x: float) -> float:
    inverse = 1 / x
    r = inverse * inverse
    tail = 1 / 1260 - r * (1 / 1680 - r * (1 / 1188 - r * (691 / 360360)))
    return inverse * (1 / 12 - r * (1 / 360 - r * tail))


@simd_inline
def log_rising(x: float, steps: float) -> float:
    """lgamma(x + steps) - lgamma(x), accurate also where x dwarfs the steps."""
    low, high = x + _SHIFT, x + steps + _SHIFT
    leading = (low - 0.5) * log1p(steps / low) + steps * (log(high) - 1)
    shift = log(_shift_product(x)[0] / _shift_product(x + steps)[0])
    return leading + shift + (_stirling_remainder(high) - _stirling_remainder(low))


@simd_inline
def _psi_series(x: float) -> tuple[float, float]:
    """digamma(x) - log(x + 6) and trigamma(x), from one division."""
    product, slope, curvature = _shift_product(x)
    both = 1 / (product * (x + _SHIFT))
    inverse, over_product = both * product, both * (x + _SHIFT)
    r, reciprocals = inverse * inverse, slope * over_product
    first = r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r * (1 / 240 - r * (1 / 132)))))
    second = inverse * (1 + inverse / 2 + r * (1 / 6 - r * (1 / 30 - r * (1 / 42 - r / 30))))
    return (
        -inverse / 2 - first - reciprocals,
        second + reciprocals * reciprocals - curvature * over_product,
    )


@simd_inline
def psi_rising(x: float, steps: float) -> tuple[float, float]:
    """The first two derivatives of `log_rising` by x."""
    low, low_slope = _psi_series(x)
    high, high_slope = _psi_series(x + steps)
    return log1p(steps / (x + _SHIFT)) + (high - low), high_slope - low_slope


@simd_inline
def rough_log_gamma(x: float) -> tuple[float, float]:
    """lgamma(x) to 1e-5 and up to a constant, as a sum and a number whose log is to be taken off.

    Callers multiply several such numbers, and so need one log for them all.
    """
    shifted = x + 2
    inverse = 1 / shifted
    r = inverse * inverse
    series = inverse * (1 / 12 - r * (1 / 360 - r * (1 / 1260)))
    return (shifted - 0.5) * log(shifted) - x + series, x * (x + 1)


@simd_inline
def rough_psi(x: float) -> tuple[float, float]:
    """digamma(x) and trigamma(x), to 1e-4."""
    shifted, over_product = x + 2, 1 / (x * (x + 1))
    inverse, reciprocals = 1 / shifted, (2 * x + 1) * over_product
    r = inverse * inverse
    first = log(shifted) - inverse / 2 - r * (1 / 12 - r * (1 / 120 - r * (1 / 252)))
    second = inverse * (1 + inverse / 2 + r * (1 / 6 - r * (1 / 30 - r * (1 / 42))))
    return first - reciprocals, second + reciprocals * reciprocals - 2 * over_product


@simd_inline
def exp(x: float) -> float:
    """To 1e-11, for any finite x; it stays between exp(-300) and exp(300)."""
    x = x if x < 300 else 300.0
    x = x if x > -300 else -300.0
    power = np.floor(x * (1 / _LOG_2) + 0.5)
    r = x - power * _LOG_2
    square = r * r
    even = 1 + square * (1 / 9 + square * (1 / 1008))
    odd = r * (1 / 2 + square * (1 / 72 + square * (1 / 30240)))
    scale = np.int64((np.int64(np.int32(power)) + 1023) << 52).view(np.float64)
    return float(scale * (even + odd) / (even - odd))
