"""The one place that sets Numba's options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiler(**options: Any) -> Callable[[Function], Function]:
    # Serial, because Dask does the parallel work; cached, so that only the first run compiles.
    decorate = numba.njit(cache=True, nogil=True, error_model="numpy", **options)  # noqa: TID251
    return cast("Callable[[Function], Function]", decorate)


def kernel(function: Function) -> Function:
    """Compile an array-only function on its first call."""
    return _compiler()(function)


def inline(function: Function) -> Function:
    """A kernel's helper, merged into its callers."""
    return _compiler(forceinline=True)(function)


def vectorised(function: Function) -> Function:
    """A kernel whose sums may be reordered, so that its loops can use SIMD."""
    return _compiler(fastmath={"reassoc", "contract", "arcp", "nsz"})(function)
