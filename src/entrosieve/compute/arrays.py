"""Array types and the checks that public functions make on their arguments."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .stores import in_memory

Array = NDArray[Any]


def _gathered(values: Any) -> Array:
    """Return an array, masked or not, from pieces that may have masks."""
    if isinstance(values, list | tuple) and np.ma.MaskedArray in set(map(type, values)):
        return np.ma.array(values)
    return np.asanyarray(values)


def numbers(values: Any, name: str, *, allow_complex: bool = False) -> Array:
    """Return ``values`` in double precision, with masked entries, NA and NaT as NaN."""
    values = in_memory(values)
    try:
        array = np.asarray(values := _gathered(values))
        if array.dtype == object:
            import pandas as pd

            array = np.where(pd.isna(array), np.nan, array)
        if array.dtype.kind in "mM":
            array = np.where(np.isnat(array), np.nan, array.astype(float))
        array = array.astype(complex if array.dtype.kind == "c" else float, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from None
    if array.dtype.kind == "c" and not allow_complex:
        raise ValueError(f"{name} is complex: pass its real part, or use a kernel that takes complex data")
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, array)
    return array


def unmasked(values: Any) -> Array:
    """Return an array of its own type or, if any entry is masked, with NaN there."""
    array = _gathered(in_memory(values))
    return numbers(array, "the array", allow_complex=True) if np.ma.is_masked(array) else np.asarray(array)


def rounded(values: Array, bits: int) -> Array:
    """Round to so many significant bits, at any magnitude."""
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.round(fraction * 2**bits), exponent - bits)


def finite(values: ArrayLike, name: str, *, allow_complex: bool = False) -> Array:
    """Return ``values`` in double precision, or say where the first NaN or infinity is."""
    array = numbers(values, name, allow_complex=allow_complex)
    good = np.isfinite(array)
    if not good.all():
        where = ", ".join(str(i) for i in np.argwhere(~good)[0])
        kind = "NaN" if np.isnan(array[~good][0]) else "infinity"
        place = f" at index {where}" if where else ""
        raise ValueError(f"{name} has {kind}{place}: every value must be finite, so remove or replace it")
    return array


def vector(values: ArrayLike, name: str, *, least: int = 1) -> Array:
    """Return a finite one-dimensional array of at least ``least`` values."""
    array = finite(values, name)
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, but has shape {array.shape}")
    if array.size < least:
        raise ValueError(f"{name} needs at least {least} values, but has {array.size}")
    return array


def positive(value: float, name: str) -> float:
    """Return one finite number above zero."""
    array = numbers(value, name)
    if array.ndim or not 0 < array < np.inf:
        raise ValueError(f"{name} must be one positive number, not {value!r}")
    return float(array)


def whole(value: int, name: str, low: int, high: int) -> int:
    """Return a whole number from ``low`` to ``high``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= value <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(value)


def tail_probabilities(level: float) -> tuple[float, float]:
    """Return the two quantiles that bound a central interval."""
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}")
    return (1 - level) / 2, (1 + level) / 2


def constant(array: Array) -> Array:
    """Return a contiguous read-only view, so that compiled code meets one kind of array, and compiles once."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
