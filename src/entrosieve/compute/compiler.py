"""The one place that calls Numba. It is imported only when machine code is wanted."""

import os
import pickle
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from types import CellType, FunctionType
from typing import Any

import numba
from numba.core import caching, event

from .blocks import OUTLOOK
from .cache import cache_folder
from .interrupts import Abandoned, held
from .progress import waiting
from .sources import Source, callees

# Reordered sums vectorise. NaN and infinity keep their meaning.
OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
OPTIONS |= {"no_cfunc_wrapper": True, "no_rewrites": True}


class _Store(caching.NullCache):
    """Numba's index and data files, in our folder. Numba's own cache watches one source file, and must be writable."""

    def __init__(self, folder: os.PathLike[str], name: str) -> None:
        self._files = caching.IndexDataCacheFile(os.fspath(folder), name, None)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            key = signature, context.codegen().magic_tuple()
            # Two processes that save at once can give two signatures one file.
            if (saved := self._files.load(key)) and saved[0] == key:
                return numba.core.compiler.CompileResult._rebuild(context, *saved[1])
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        key = signature, result.codegen.magic_tuple()
        with suppress(OSError):
            try:
                self._files.save(key, (key, result._reduce()))
            except EOFError, pickle.UnpicklingError:  # a damaged index
                self._files.flush()


class _Watch(event.Listener):
    """Shows that a compilation is under way, and ends it between two passes once nobody waits for it."""

    def __init__(self, signals: list[int], contexts: ExitStack) -> None:
        self.signals, self.contexts, self.outlook, self.shown = signals, contexts, OUTLOOK.get(), False

    def on_start(self, started: event.Event) -> None:
        if self.signals or self.outlook.is_abandoned():
            raise Abandoned
        if not self.shown:
            self.shown = True
            self.contexts.enter_context(waiting("Compiling for this computer, once"))

    def on_end(self, ended: event.Event) -> None:
        pass


@cache
def _dispatcher(source: Source) -> Any:
    """Return Numba's form of a function, in a scope where its callees are Numba's too."""
    function = source.function
    if not isinstance(function, FunctionType):  # Numba knows the built-in
        return function
    scope = function.__globals__ | {name: _dispatcher(callee) for name, callee in callees(source).items()}
    closure = tuple(CellType(scope[name]) for name in function.__code__.co_freevars)
    dispatcher = numba.njit(
        FunctionType(function.__code__, scope, closure=closure), **OPTIONS, **source.options
    )
    typed = dispatcher.get_call_template
    # Numba would otherwise compile a callee again for each constant that it is passed.
    dispatcher.get_call_template = lambda args, keywords: typed([*map(numba.types.unliteral, args)], keywords)
    return dispatcher


@cache
def machine_code(source: Source) -> Callable[..., Any]:
    """Return an entry that loads, or compiles and saves, its code for each kind of arguments that it meets."""
    dispatcher = _dispatcher(source)
    if folder := cache_folder():
        dispatcher._cache = _Store(folder, source.name)
    plain = dispatcher.compile

    def guarded(signature: Any) -> Any:
        # An interrupt inside one of LLVM's callbacks would be lost, and leave the code half made.
        while True:
            with held() as signals, numba.core.compiler_lock.global_compiler_lock, ExitStack() as contexts:
                contexts.enter_context(event.install_listener("numba:run_pass", _Watch(signals, contexts)))
                try:
                    code = plain(signature)
                    break
                except Abandoned:
                    if not signals:  # otherwise their handler decides, and may let us start again
                        raise
        returned = dispatcher.overloads[tuple(signature)].signature.return_type
        if not isinstance(returned, numba.types.Number | numba.types.Boolean | numba.types.NoneType):
            raise TypeError(f"{source.name} returns {returned}, but an entry may return only a number")
        return code

    dispatcher.compile = guarded
    return dispatcher
