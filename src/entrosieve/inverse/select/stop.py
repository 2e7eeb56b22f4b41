"""When a path of selections ends."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array, numbers, positive, whole
from ...compute.linalg import dot
from ...compute.sources import leaf
from ..problem.curves import Frame

NOISE, SIZE, TOLERANCE, INDICES, EXHAUSTED, DEPENDENT = range(6)


class Rule(NamedTuple):
    """How to stop. ``covariance`` is that of the compressed noise over its least variance, or empty."""

    stop: int
    most: int
    indices: Array
    covariance: Array


def stopping_rule(
    rows: int, bins: int, size: int | None, tolerance: float | None, indices: ArrayLike | None
) -> Rule:
    """Check the user's choice of stop."""
    if sum(option is not None for option in (size, tolerance, indices)) > 1:
        raise ValueError("size, tolerance and indices each decide where to stop: give only one of them")
    rule = Rule(NOISE, min(rows, bins), np.empty(0, np.int64), np.empty((0, 0)))
    if size is not None:
        return rule._replace(stop=SIZE, most=whole(size, "size", 0, rows))
    if tolerance is not None:
        positive(tolerance, "tolerance")
        return rule._replace(stop=TOLERANCE)
    if indices is None:
        return rule
    given = numbers(indices, "indices")
    if given.ndim != 1 or np.asarray(indices).dtype == bool or not np.isin(given, np.arange(rows)).all():
        raise ValueError(f"indices must be a list of whole numbers from 0 to {rows - 1}, not {indices!r}")
    if np.unique(given).size < given.size:
        raise ValueError("indices names a measurement twice: give each once")
    return rule._replace(stop=INDICES, most=min(given.size, bins), indices=given.astype(np.int64))


def within(rule: Rule, frame: Frame, rank: int) -> Rule:
    """Return the rule for a factored kernel whose rows span so many directions."""
    if np.ptp(frame.relative) > 0:
        noisy = frame.compression.basis * frame.relative
        rule = rule._replace(covariance=noisy @ noisy.T)
    return rule if rule.stop == INDICES else rule._replace(most=min(rule.most, rank + (rule.stop == SIZE)))


@leaf
def relative_variance(change: Array, covariance: Array, first: int, steps: int) -> float:
    """Return the noise's variance, over its least, along the change of the prediction in so many steps."""
    variance = 0.0
    for j in range(change.size if covariance.size else 0):
        variance += change[j] * dot(change, covariance[first + j, first:])
    variance = variance / dot(change, change) if variance > 0.0 else 1.0
    # Past a pair of steps, unweighted fits trade noisy points against precise ones: assume the worst.
    for j in range(len(covariance) if steps > 2 else 0):
        variance = max(variance, covariance[j, j])
    return variance
