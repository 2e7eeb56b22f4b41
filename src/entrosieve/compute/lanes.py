"""Loops that are written once, and that the interpreter runs as single NumPy operations.

In ``for i in each(n)``, compiled code takes one ``i`` at a time. The interpreter takes one turn, with ``i`` a
slice of them all, so the body must not branch on its values, and gathers them only through these functions.
"""

import operator
from typing import Any

import numpy as np

from .arrays import Array
from .jit import check_deadline
from .sources import compiled_as, interpreted_as, leaf


@compiled_as(range)
def each(first: Any, stop: Any = None) -> Any:
    check_deadline()
    if stop is None:
        first, stop = 0, first
    return (slice(first, stop),) if stop > first else ()


@compiled_as(operator.pos)
def index_of(i: Any) -> Any:
    """Return the index as a number."""
    return np.arange(i.start, i.stop)


@compiled_as(operator.pos)
def summed(terms: Any) -> Any:
    """For ``total += summed(term)``."""
    return np.add.reduce(terms)


@compiled_as(operator.mul)
def sum_of_products(a: Any, b: Any) -> Any:
    """A quicker ``summed(a * b)``."""
    return a.dot(b)


@compiled_as(operator.truth)
def any_of(conditions: Any) -> Any:
    """For a branch or loop that does no harm to the turns that need not take it."""
    return conditions.any()


@compiled_as(max)
def highest(so_far: Any, values: Any) -> Any:
    """For ``top = highest(top, value)``. NaN is passed over."""
    return np.fmax.reduce(values, initial=so_far)


@compiled_as(min)
def lowest(so_far: Any, values: Any) -> Any:
    return np.fmin.reduce(values, initial=so_far)


@compiled_as(max)
def at_least(values: Any, floor: Any) -> Any:
    return np.maximum(values, floor)


@compiled_as(min)
def at_most(values: Any, ceiling: Any) -> Any:
    return np.minimum(values, ceiling)


@compiled_as(operator.add)
def running(so_far: Any, terms: Any) -> Any:
    """For ``total = running(total, term)``, where each turn uses its own total."""
    return so_far + terms.cumsum()


@compiled_as(operator.pos)
def final(values: Any) -> Any:
    """Return what a variable of the loop's body was in the last turn."""
    return values[-1] if isinstance(values, np.ndarray) else values


@interpreted_as(lambda condition, if_true, if_false: np.where(condition, if_true, if_false))
@leaf
def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    return if_true if condition else if_false


@interpreted_as(lambda target, index, term: np.add.at(target, index, term))
@leaf
def add_at(target: Array, index: Any, term: Any) -> None:
    """Add to a place that other turns may add to as well."""
    target[index] += term
