"""Regular spacing, set up at its best, against which a plan is measured."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...kernels.base import Scale
from .a_optimal import ROUNDING, Criterion, Limits

USUAL_SIZES = 8, 16, 32
MOST_REPEATED = 128  # points, beyond which repeats do as well as more of them
RANGES = [(first, last) for first in (0, 0.2, 0.4) for last in (1, 0.85, 0.7)]  # of the axis' log
MOST_ADVANTAGE = 16.0
TIMES = MOST_ADVANTAGE ** np.linspace(-0.5, 1, 49)  # over the plan's
SAME_TIME = 16  # where that is 1


class Spacing(NamedTuple):
    """The best regular spacing in a plan's time, with its points repeated equally.

    ``kind`` is "logarithmic" or "even". ``error`` and ``errors`` are as the plan's own.
    """

    kind: str
    selected: Array
    positions: Array
    repeats: float
    error: float
    errors: dict[str, float]


def _nearest(values: Array, targets: Array) -> Array:
    """Return distinct places in rising values: targets that crowd on one are pushed on to the next."""
    places = np.interp(targets, values, np.arange(values.size)).round().astype(int)
    steps = np.arange(targets.size)
    return np.minimum(np.maximum.accumulate(places - steps), values.size - targets.size) + steps


def spaced(axis: Scale, allowed: Array, size: int) -> Iterator[tuple[str, Array]]:
    """Yield sets of ``size`` distinct candidates over several ranges. The first spans the whole axis."""
    order = np.flatnonzero(allowed)[np.argsort(axis.values[allowed], kind="stable")]
    values = axis.values[order] + (axis.name == "measurement")  # rows are numbered from 0
    if values[0] >= 0 and values[-1] > 0:
        low, high = np.log(values[values > 0][[0, -1]])
        zero = [0.0] * int(values[0] == 0 and size > 1)
        for first, last in low + (high - low) * np.array(RANGES):
            targets = np.r_[zero, np.exp(np.linspace(first, last, size - len(zero)))]
            yield "logarithmic", order[_nearest(values, targets)]
    for share in 1, 0.4:
        yield "even", order[_nearest(values, values[0] + share * np.ptp(values) * np.linspace(0, 1, size))]


def spanning(axis: Scale, allowed: Array, size: int) -> Array:
    """Return up to ``size`` candidates over the whole axis, in equal ratios if it allows that."""
    return next(spaced(axis, allowed, min(size, int(allowed.sum()))))[1]


def _losses(criterion: Criterion, points: Array, repeats: Array) -> Array:
    """Return the loss at each number of equal repeats, from one decomposition."""
    rows = criterion.whitened(points)
    _, strength, directions = np.linalg.svd(rows.reshape(-1, rows.shape[-1]), full_matrices=False)
    seen = directions @ criterion.aims
    unseen = np.sum((criterion.aims - directions.T @ seen) ** 2)
    return unseen + (1 / (1 + np.outer(repeats, strength**2))) @ np.sum(seen**2, axis=1)


def best_spacing(criterion: Criterion, limits: Limits, axis: Scale, time: float) -> tuple[str, Array, Array]:
    """Return the kind and the design of the best spacing in this time, and the least loss at each of ``TIMES``.

    Repeats may be fractions, so that rounding costs a spacing no time. With more time it may take more points.
    """
    least, best = np.full(TIMES.size, np.inf), ("", np.zeros(limits.cost.size))
    usual = min(limits.size, USUAL_SIZES[0])
    once = time * ROUNDING / limits.cost[spanning(axis, limits.allowed, USUAL_SIZES[-1])].mean()
    sizes = {
        usual,
        *USUAL_SIZES,
        min(int(once), limits.size, MOST_REPEATED if limits.repeats else limits.size),
    }
    # Fewer points than usual are a rival only where no more can be paid for.
    for size in [*sorted(size for size in sizes if size >= usual), *range(usual - 1, 0, -1)]:
        if size < usual and best[0]:
            break
        for kind, points in spaced(axis, limits.allowed, min(size, int(limits.allowed.sum()))):
            repeats = TIMES * time / limits.cost[points].sum()
            is_paid = (repeats * ROUNDING >= 1) | (size == 1 and not best[0])  # there is always some rival
            losses = np.where(is_paid, _losses(criterion, points, repeats), np.inf)
            if losses[SAME_TIME] < least[SAME_TIME]:
                best = kind, np.bincount(points, minlength=limits.cost.size) * repeats[SAME_TIME]
            least = np.minimum(least, losses)
    return *best, least


def time_to_match(losses: Array, loss: float) -> float:
    """Return the multiple of a plan's time in which spacing reaches its loss, up to ``MOST_ADVANTAGE``."""
    known = np.isfinite(losses)
    return float(np.exp(np.interp(-np.log(loss), -np.log(losses[known]), np.log(TIMES[known]))))
