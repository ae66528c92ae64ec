"""The one way a function becomes a compiled kernel."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba

from tiewise.kernels.cache import PackageCache


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first call, without the GIL and with NumPy's arithmetic: 0/0 is NaN."""
    return _compile(function)


def vectorised_kernel[F: Callable[..., Any]](function: F) -> F:
    """A kernel whose floating-point sums may be reordered, so that they use SIMD."""
    return _compile(function, fastmath={"reassoc", "contract"})


def _compile[F: Callable[..., Any]](function: F, **options: Any) -> F:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    # An executor may have nowhere to write; it then compiles once a process.
    with suppress(RuntimeError):
        compiled._cache = PackageCache(function)
    return cast(F, compiled)
