"""A sample of any size as a few hundred weighted points."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array

MOST = 300  # points that are kept as they are
BY_RANK, BY_VALUE = 120, 280


class Points(NamedTuple):
    """Sorted points whose weights sum to the sample's effective size, and the step that they were rounded to."""

    x: Array
    weights: Array
    resolution: float

    @property
    def size(self) -> float:
        return float(self.weights.sum())

    def quantile(self, level: float | list[float]) -> Array:
        below = self.weights.cumsum()
        return np.interp(np.multiply(level, below[-1]), below - 0.5 * self.weights, self.x)


def distinct(x: Array, weights: Array | None) -> tuple[Array, Array | None]:
    """Merge the equal values of a sorted sample. None stands for weights of 1."""
    changes = x[1:] != x[:-1]
    if changes.all():
        return x, weights
    starts = np.r_[0, np.flatnonzero(changes) + 1]
    return x[starts], np.diff(starts, append=x.size) * 1.0 if weights is None else np.add.reduceat(
        weights, starts
    )


def isolated(x: Array, repeats: Array | None) -> slice:
    """Return the sorted values without a few wild ones: those farther off than thrice the others' range."""
    few = min(1 + x.size // 200, (x.size - 2) // 4, 50)
    span = x[-1 - few] - x[few]
    low = np.flatnonzero(np.diff(x[: few + 1]) > 3 * span)
    high = np.flatnonzero(np.diff(x[x.size - 1 - few :]) > 3 * span)
    core = slice(low[-1] + 1 if low.size else 0, x.size - few + high[0] if high.size else x.size)
    return core if repeats is None or repeats.sum() - repeats[core].sum() <= 2 * few else slice(0, x.size)


def condensed(x: Array, weights: Array | None, resolution: float) -> Points:
    """Replace runs of sorted values by their means. Runs are short in rank, most at the ends, and in value."""
    if x.size <= MOST:
        return Points(x, np.ones(x.size) if weights is None else weights, resolution)
    size = x.size if weights is None else weights.sum()
    ends = np.geomspace(1, max(size / 20, 1), 20)
    ranks = np.r_[0, ends, np.arange(BY_RANK) * size / BY_RANK, size - ends, size / 1000, size * 0.999]
    by_rank = np.minimum(
        ranks.astype(int) if weights is None else np.searchsorted(weights.cumsum(), ranks, "right"),
        x.size - 1,
    )
    by_value = np.searchsorted(x, np.linspace(x[by_rank[-2]], x[by_rank[-1]], BY_VALUE))
    starts = np.unique(np.r_[by_rank, by_value])
    if weights is None:
        counts = np.diff(starts, append=x.size).astype(float)
        return Points(np.add.reduceat(x, starts) / counts, counts, resolution)
    counts = np.add.reduceat(weights, starts)
    return Points(np.add.reduceat(x * weights, starts) / counts, counts, resolution)
