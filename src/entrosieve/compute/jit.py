"""The one place that sets Numba's options."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


class _Notice(event.Listener):
    """Says once, on a terminal, why the first run is slow."""

    said = False

    def on_start(self, started: event.Event) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("entrosieve.")
        if ours and not self.said and sys.stderr is not None and sys.stderr.isatty():
            self.said = True
            print(
                "entrosieve: compiling for this computer, which happens once and can take half a minute",
                file=sys.stderr,
            )

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())


def _compile(function: Function, **options: Any) -> Function:
    # Reordered sums vectorise. NaN and infinity keep their meaning.
    options |= {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    options |= {"no_cfunc_wrapper": True, "no_rewrites": True}
    try:
        dispatcher = numba.njit(function, **options)
    except RuntimeError:  # no cache folder is writable
        dispatcher = numba.njit(function, **options | {"cache": False})
    if typed := getattr(dispatcher, "get_call_template", None):
        # Numba would otherwise compile a callee again for each constant that it is passed.
        dispatcher.get_call_template = lambda args, keywords: typed(
            [*map(numba.types.unliteral, args)], keywords
        )
    return cast(Function, dispatcher)


def entry(function: Function) -> Function:
    """Compile a serial loop for Python to call. It releases the GIL, and its machine code is kept on disk."""
    return _compile(function, cache=True)


def compiled(function: Function) -> Function:
    """Compile a function for other compiled code alone: a wrapper for Python would double the wait."""
    return _compile(function, no_cpython_wrapper=True)


def leaf(function: Function) -> Function:
    """Like ``compiled`` for code that allocates nothing, without the reference counts that slow short calls."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False)
