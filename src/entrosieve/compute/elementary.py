"""The exponential and the logarithm in plain arithmetic, which a compiled loop works out four or eight at a time.

A call to the C library's would keep it to one. Both are good to thirteen digits or more.
"""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from .arrays import Array
from .jit import entry
from .lanes import each
from .sources import inlined, interpreted_as

LEAST_LOG, MOST_LOG = -708.0, 709.0  # of a normal number
_LOG_2, _FRACTION_BITS, _BIAS = math.log(2), 52, 1023
_WHOLE = 2.0**_FRACTION_BITS  # added to a whole number, it leaves that number in the lowest bits

Halves = tuple[tuple[float, ...], tuple[float, ...]]


def halves_of(coefficients: Iterable[float]) -> Halves:
    """Split a polynomial's coefficients, from the constant up, into those of even and odd powers, from the top down."""
    every = tuple(map(float, coefficients))
    return every[::2][::-1], every[1::2][::-1]


_EXP_SERIES = halves_of(1 / math.factorial(k) for k in range(12))
_ARTANH_SERIES = halves_of(1 / k for k in range(1, 20, 2))


@inlined
def _horner(coefficients: tuple[float, ...], x: Any) -> Any:
    total = coefficients[0]
    for k in range(1, len(coefficients)):
        total = total * x + coefficients[k]
    return total


@inlined
def polynomial(halves: Halves, x: Any) -> Any:
    """Horner's rule on each half. Two short tuples are unrolled and run side by side, which one long one is not."""
    return _horner(halves[0], x * x) + x * _horner(halves[1], x * x)


@interpreted_as(lambda x: np.exp(np.minimum(x, MOST_LOG)))
@inlined
def exp(x: Any) -> Any:
    """Return the exponential, which stops growing just short of overflow."""
    within = MOST_LOG if x > MOST_LOG else x
    twos = np.rint(within * (1 / _LOG_2))
    power = np.int64(np.float64(twos + (_WHOLE + _BIAS)).view(np.int64) << _FRACTION_BITS).view(np.float64)
    value = polynomial(_EXP_SERIES, within - twos * _LOG_2) * power
    return 0.0 if x < LEAST_LOG else value


@interpreted_as(lambda x: np.log(x))
@inlined
def log(x: Any) -> Any:
    """Return the logarithm of a number that is positive, finite and normal."""
    biased = np.float64(x * math.sqrt(2)).view(np.int64) >> _FRACTION_BITS
    near_one = np.int64(np.float64(x).view(np.int64) - ((biased - _BIAS) << _FRACTION_BITS)).view(np.float64)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    return np.int32(biased - _BIAS) * _LOG_2 + 2.0 * ratio * polynomial(_ARTANH_SERIES, ratio * ratio)


@entry
def _fill_exponentials(logs: Array, out: Array) -> None:
    for i in each(logs.size):
        out[i] = exp(logs[i])


def exponentials(logs: Array) -> Array:
    """``exp`` for Python."""
    out = np.empty(logs.shape)
    _fill_exponentials(logs.ravel(), out.reshape(-1))
    return out
