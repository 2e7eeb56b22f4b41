"""Marks for the functions that loops are made of. Each stays plain Python, and can also be compiled."""

import opcode
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

INNER = {"no_cpython_wrapper": True}  # a wrapper for Python would double the wait


@dataclass(frozen=True, eq=False)
class Source:
    """What Numba compiles in the place of a function."""

    function: Callable[..., Any]
    options: dict[str, bool] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.function.__module__}.{self.function.__name__}"


def marked[Function: Callable[..., Any]](function: Function, source: Source) -> Function:
    vars(function)["source"] = source
    return function


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Let compiled code call a function."""
    return marked(function, Source(function, INNER | {"_nrt": True}))  # or it would follow its first caller


def leaf[Function: Callable[..., Any]](function: Function) -> Function:
    """Like ``compiled`` for code that neither makes nor returns an array, without the reference counts that slow short calls."""
    return marked(function, Source(function, INNER | {"_nrt": False}))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Like ``leaf`` for a short call in a hot loop, where copying a workspace's many fields would outweigh the work."""
    return marked(function, Source(function, INNER | {"_nrt": False, "forceinline": True}))


def interpreted_as[Function: Callable[..., Any]](call: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give the interpreter the NumPy call that a loop only stands in for."""
    return lambda loop: marked(call, vars(loop)["source"])  # type: ignore[return-value]


def compiled_as[Function: Callable[..., Any]](builtin: Callable[..., Any]) -> Callable[[Function], Function]:
    """Give the compiler the built-in that does to one number what a function does to many."""
    return lambda function: marked(function, Source(builtin))


def callees(source: Source) -> dict[str, Source]:
    """Return the marked functions that one calls, by the names that it knows them under."""
    if not isinstance(function := source.function, FunctionType):
        return {}
    seen = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    seen |= {
        name: cell.cell_contents
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    }
    found = {name: getattr(value, "source", None) for name, value in seen.items()}
    return {name: callee for name, callee in found.items() if isinstance(callee, Source)}


def code_size(source: Source) -> int:
    """Return the instructions of a function and of all that it calls."""
    reached, waiting = set(), [source]
    while waiting:
        if (next_one := waiting.pop()) not in reached and hasattr(next_one.function, "__code__"):
            reached.add(next_one)
            waiting += callees(next_one).values()
    opcodes = b"".join(each.function.__code__.co_code[::2] for each in reached)
    return len(opcodes) - opcodes.count(opcode.opmap["CACHE"])
