"""The null distribution of the smallest weighted p-value of nested sums, when the scores are normal."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.sources import leaf

FIRST, SECOND = 0.7, 0.15  # weights of the first two sums; the others share what is left
STEP, KNOTS, CELLS = 0.25, 25, 160


class Combination(NamedTuple):
    """``excess[k, i]`` is log(p / the first sum's level), with k + 1 sums, at a level of ``exp(-(i STEP)**2)``."""

    log_weights: Array
    excess: Array


@lru_cache(maxsize=32)
def combination(degree: int, contrasts: int) -> Combination:
    """Integrate over the walk of the nested sums, each step of which is a chi-square."""
    from scipy import special

    weights = (
        np.array([FIRST, SECOND, *[(1 - FIRST - SECOND) / max(degree - 2, 1)] * (degree - 2)])[:degree]
        / FIRST
    )
    levels = np.exp(-((np.arange(KNOTS) * STEP) ** 2))
    bounds = special.chdtri(contrasts * np.arange(1, degree + 1), np.outer(levels, weights))
    excess = np.zeros((degree, KNOTS))
    for knot, (level, bound) in enumerate(zip(levels[1:], bounds[1:], strict=True), 1):
        width = bound.max() / CELLS
        edges = np.arange(CELLS + 1) * width
        alive, crossed = -np.diff(special.chdtrc(contrasts, np.minimum(edges, bound[0]))), level
        step = -np.diff(special.chdtrc(contrasts, np.maximum(edges - width / 2, 0)))
        for k in range(1, degree):
            crossed += alive @ special.chdtrc(contrasts, np.maximum(bound[k] - edges[1:] + width / 2, 0))
            alive = np.convolve(alive, step)[:CELLS] * np.clip((bound[k] - edges[:-1]) / width, 0, 1)
            excess[k, knot] = np.log(min(crossed, 1) / level)
    return Combination(np.log(weights), excess)


@leaf
def combined(table: Combination, sums: int, log_level: float) -> float:
    """Return the log p-value of a smallest weighted p-value, given as the level it implies for the first sum."""
    place = min(np.sqrt(max(-log_level, 0.0)) / STEP, KNOTS - 1.001)
    knot = int(place)
    low, high = table.excess[sums - 1, knot], table.excess[sums - 1, knot + 1]
    return min(log_level + low + (place - knot) * (high - low), 0.0)
