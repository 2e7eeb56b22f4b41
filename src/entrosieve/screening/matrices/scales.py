"""Whether a table's values are logs, and whether they are counts in disguise."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array

LARGEST_LOG = 50.0
ROWS, STEPS = 12, 6  # the samples, and the least values of each, in which a lattice is sought


class Scale(NamedTuple):
    base: float = 0.0  # of the logs: 0 if there are none, and NaN if that is not known
    plus_one: bool = False

    def linear(self, values: Array) -> Array:
        if not self.base > 0:
            return values
        with np.errstate(over="ignore"):
            return (np.expm1 if self.plus_one else np.exp)(values * np.log(self.base))

    def roughly_linear(self, values: Array) -> Array:
        """Return ``linear`` to five digits, which tell a count, in a quarter of the time."""
        if not self.plus_one:
            return self.linear(values)
        rough = np.multiply(values, np.log(self.base), dtype=np.float32)
        with np.errstate(over="ignore"):
            linear = np.subtract(np.exp(rough, out=rough), 1, dtype=float)
        small = np.flatnonzero(rough < 1.05)
        linear[small] = self.linear(values[small])
        return linear

    def __str__(self) -> str:
        name = "log" if self.base == np.e else f"log{self.base:g}"
        return f"{name}({'1 + ' * self.plus_one}x)" if self.base else "linear"


LINEAR, UNKNOWN = Scale(), Scale(np.nan)


class Hints(NamedTuple):
    """What the caller says of the logs, and the base that scanpy recorded, which may be another layer's."""

    logged: bool | None = None
    log_base: float | None = None
    recorded: float | None = None

    def candidates(self) -> list[Scale]:
        if self.log_base is not None and (self.logged is False or not 1 < self.log_base < np.inf):
            raise ValueError(
                f"log_base is for logged values, and must be above 1, such as 2, not {self.log_base}"
            )
        bases = [self.log_base] if self.log_base else dict.fromkeys([self.recorded or np.e, np.e, 2.0, 10.0])
        logs = [Scale(float(base), True) for base in bases]
        return [LINEAR] if self.logged is False else logs if self.logged or self.log_base else [LINEAR, *logs]


def _is_whole(positive: Array, scale: Scale) -> bool:
    if scale.base:  # logs keep too few digits to tell of large counts
        values = scale.linear(positive[:2000][positive[:2000] < np.log(1e4) / np.log(scale.base)][:200])
        return bool(values.size and np.abs(values - values.round().clip(1)).max() < 0.02)
    # Counts that an aligner shares out among genes are whole for most of them.
    return bool(np.mean(positive == positive.round()) >= (0.5 if positive.max() > LARGEST_LOG else 1))


def _least_values(rows: Array) -> Array:
    """Return the least few distinct values above zero in each row that has any, filled up with NaN."""
    least = np.full((len(rows), STEPS), np.nan)
    for row, found in zip(rows, least, strict=True):
        distinct = np.unique(row[row > 0])[:STEPS]
        found[: distinct.size] = distinct
    return least[least[:, 0] > 0]


def _off_lattice(least: Array, scale: Scale) -> float:
    """Return how far most values lie from whole multiples of their sample's least, over what rounding allows."""
    with np.errstate(all="ignore"):
        ratios = scale.linear(least[:, 1:]) / scale.linear(least[:, :1])
        misses = np.sort(np.abs(ratios - ratios.round().clip(2)) / np.minimum(0.025 * ratios, 0.1), axis=None)
    count = np.count_nonzero(least[:, 1:] > 0)
    return float(np.nan_to_num(misses[int(0.8 * count)], nan=np.inf)) if count >= ROWS else np.inf


def scale_of(rows: Array, hints: Hints) -> tuple[Scale, str]:
    """Return the scale of a table, from some of its rows, and what its linear values are.

    They are "whole" numbers, or "multiples" of a unit that each sample has to itself, or "other".
    """
    candidates, rows = hints.candidates(), rows[:: -(-len(rows) // ROWS)]
    finite = rows[np.isfinite(rows)]
    low, high = finite.min(initial=np.inf), np.abs(finite).max(initial=0)
    if low >= 0:
        positive = finite[finite > 0]
        for scale in candidates:
            if not positive.size or _is_whole(positive, scale):
                return scale, "whole"
        least = _least_values(rows)
        # Values rounded to a few decimals lie on a lattice too, but all on the same.
        if np.unique(least[:, 0]).size > len(least) / 2:
            misses = [_off_lattice(least, scale) for scale in candidates]
            if min(misses) < 1:
                return candidates[int(np.argmin(misses))], "multiples"
    if hints.log_base or hints.logged:
        plus_one = bool(low >= 0 and (low == 0 or hints.logged or hints.recorded))
        return candidates[0]._replace(plus_one=plus_one), "other"
    if hints.logged is False or high > LARGEST_LOG:
        return LINEAR, "other"
    for scale in candidates if low >= 0 and min(rows.shape) > 2 else ():
        totals = np.nansum(scale.linear(rows[:3]), axis=1)
        if totals.max() < 1.001 * totals.min():
            return scale, "other"
    return Scale(hints.recorded, True) if hints.recorded and low >= 0 else UNKNOWN, "other"
