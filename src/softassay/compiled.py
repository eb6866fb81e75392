"""The one way that loops are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise, but NaN keeps its meaning: plant data is full of it.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz"}}
# A helper that is not inlined rounds differently when it comes from the cache.
_OPTIONS["forceinline"] = True
_OPTIONS["no_cfunc_wrapper"] = True  # No loop is passed as a value, and the wrapper takes time to compile.


def compiled(function: Function) -> Function:
    """Compile on first use, and keep the result on disk wherever a cache folder is writable."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))


def shared(function: Function) -> Function:
    """Plain NumPy when Python calls it, and compiled into any loop that does."""
    return cast(Function, numba.extending.register_jitable(function))
