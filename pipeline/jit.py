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
    """A kernel's helper, merged into its callers. It may not allocate."""
    return _compiler(forceinline=True, _nrt=False)(function)


def in_place(function: Function) -> Function:
    """A kernel that allocates nothing, and so spends nothing on counting references."""
    return _compiler(_nrt=False)(function)


def vectorised(function: Function) -> Function:
    """An in-place kernel whose sums may be reordered, so that its loops can use SIMD."""
    return _compiler(fastmath={"reassoc", "contract", "nsz"}, _nrt=False)(function)


def simd_inline(function: Function) -> Function:
    """Scalar arithmetic for `vectorised` loops. Its own operations keep their order."""
    return _compiler(fastmath={"contract", "nsz"}, forceinline=True, _nrt=False)(function)
