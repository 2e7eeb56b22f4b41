"""Entries into loops, which are interpreted until compiling them would have paid.

An entry runs machine code if the cache has it. Otherwise it is interpreted, until the time spent on that, in
all runs and in the work ahead, reaches what compiling would take.
"""

import atexit
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, update_wrapper
from time import perf_counter
from typing import Any, cast

import numpy as np

from .blocks import OUTLOOK
from .cache import add_seconds, is_cached, seconds_spent
from .interrupts import Abandoned, held
from .sources import Source, code_size, compiled_as, marked

SETTING = "ENTROSIEVE_COMPILE"
START_SECONDS, SECONDS_AN_INSTRUCTION = 0.3, 3.4e-3  # to compile; benchmarks/tuning/compiling.py fits them
GLIMPSE = 0.2  # seconds of a loop from which its remainder is judged
ENTRIES: list["Entry"] = []


class _WorthCompiling(Exception):
    pass


class _Interpreter:
    """One call is interpreted at a time: more would only fight over the GIL."""

    lock = threading.RLock()
    deadline = np.inf


def check_deadline() -> None:
    if perf_counter() > _Interpreter.deadline:
        raise _WorthCompiling


@compiled_as(range)
def paced(count: int) -> Iterator[int]:
    """``range`` for an entry's outer loop, whose first turns tell what the whole job would take."""
    start, outlook = perf_counter(), OUTLOOK.get()
    for done in range(count):
        now = perf_counter()
        if outlook.is_abandoned():
            raise Abandoned
        left = count * (1 + outlook.blocks_ahead) - done
        if now - start > GLIMPSE and done and now + (now - start) / done * left > _Interpreter.deadline:
            raise _WorthCompiling
        yield done


def _setting() -> str:
    setting = (
        "never" if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0" else os.environ.get(SETTING) or "auto"
    )
    if setting not in ("auto", "always", "never"):
        raise ValueError(f"{SETTING} must be auto, always or never, not {setting!r}")
    return setting


@contextmanager
def compiling_always() -> Iterator[None]:
    before, os.environ[SETTING] = os.environ.get(SETTING, ""), "always"
    try:
        yield
    finally:
        os.environ[SETTING] = before


class Entry:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.source, self.spent = Source(function), 0.0
        self.run: Callable[..., Any] = self._choose

    @cached_property
    def patience(self) -> float:
        """The seconds that this process may interpret it for."""
        if is_cached(self.source.name):
            return 0.0
        atexit.register(lambda: add_seconds(self.source.name, self.spent))
        cost = START_SECONDS + SECONDS_AN_INSTRUCTION * code_size(self.source)
        return cost - seconds_spent(self.source.name)

    def _choose(self, *arguments: Any) -> Any:
        setting = _setting()
        if setting == "never":
            return self._interpret(arguments, np.inf)
        if setting == "auto" and self.spent < self.patience:
            # Where machine code gives NaN or infinity, Python may raise instead.
            with suppress(_WorthCompiling, ArithmeticError, IndexError, ValueError):
                return self._interpret(arguments, self.patience)
            self.patience = 0.0
        with held(), _Interpreter.lock:
            from .compiler import machine_code

            self.run = machine_code(self.source)
        return self.run(*arguments)

    def _interpret(self, arguments: tuple[Any, ...], patience: float) -> Any:
        with _Interpreter.lock, np.errstate(all="ignore"):
            if not self.patience > 0 and patience < np.inf:  # another thread has just given up
                raise _WorthCompiling
            start = perf_counter()
            try:
                _Interpreter.deadline = start + patience - self.spent
                return self.source.function(*arguments)
            finally:
                _Interpreter.deadline = np.inf
                self.spent += perf_counter() - start


def entry[Function: Callable[..., Any]](function: Function) -> Function:
    """Let Python call a serial loop, which releases the GIL once it is compiled.

    It must be safe to start again from the top. It fills in arrays and returns at most a number: to hand
    back anything else, Numba runs Python code in which Ctrl-C crashes the process.
    """
    ENTRIES.append(loop := Entry(function))

    def call(*arguments: Any) -> Any:
        return loop.run(*arguments)

    return cast(Function, marked(update_wrapper(call, function), loop.source))
