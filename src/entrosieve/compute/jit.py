"""The one place that sets Numba's options."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compile(function: Function, **options: Any) -> Function:
    # Reordered sums vectorise. NaN and infinity keep their meaning.
    options |= {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    options |= {"no_cfunc_wrapper": True, "no_rewrites": True}
    try:
        return cast(Function, numba.njit(function, **options))
    except RuntimeError:  # no cache folder is writable
        return cast(Function, numba.njit(function, **options | {"cache": False}))


def entry(function: Function) -> Function:
    """Compile a serial loop for Python to call. It releases the GIL, and its machine code is kept on disk."""
    return _compile(function, cache=True)


def compiled(function: Function) -> Function:
    """Compile a function for other compiled code alone: a wrapper for Python would double the wait."""
    return _compile(function, no_cpython_wrapper=True)


def leaf(function: Function) -> Function:
    """Like ``compiled`` for code that allocates nothing, without the reference counts that slow short calls."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False)
