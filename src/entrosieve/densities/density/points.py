"""A sample of any size as a few hundred weighted points, with its rounding undone."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array

MOST = 300  # points that are kept as they are
BY_RANK, BY_VALUE = 120, 280
PIECES = (np.arange(4) - 1.5) / 4


class Points(NamedTuple):
    """Sorted points whose weights sum to the sample's effective size, and the step that they were rounded to."""

    x: Array
    weights: Array
    resolution: float

    @property
    def size(self) -> float:
        return float(self.weights.sum())

    def quantile(self, level: float | list[float]) -> Array:
        return np.interp(np.multiply(level, self.size), self.weights.cumsum() - self.weights / 2, self.x)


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


def _heaps(repeats: Array) -> Array:
    """Mark the values that repeat far more than their neighbours. Among few values, a frequent one is just a mode."""
    if repeats.max() < 5 or repeats.size <= 12:
        return np.zeros(repeats.size, bool)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(repeats, 2, constant_values=1), 5)[
        :, [0, 1, 3, 4]
    ]
    return (repeats >= 5) & (repeats > 3 * np.sort(around, axis=1)[:, 2] + 2)


def atoms(x: Array, repeats: Array) -> Array:
    """Mark the distinct values that no rounding explains, such as the zeros of zero-inflated data."""
    steps = np.diff(x) / np.diff(x).min()
    if (
        x.size <= 12
        and repeats.sum() > 3 * x.size
        and (x.size < 4 or np.abs(steps - steps.round()).max() > 0.05 or steps.max() > 10)
    ):
        return np.ones(x.size, bool)
    at_an_end = np.isin(np.arange(x.size), [0, x.size - 1])
    return _heaps(repeats) & (at_an_end | (repeats > 0.3 * repeats.sum()))


def unrounded(x: Array, weights: Array, repeats: Array, bounds: tuple[float, float]) -> Points:
    """Spread each distinct value over the step that it was rounded to, and a heap at a round number wider."""
    resolution = float(np.quantile(np.diff(x), 0.25)) if np.mean(repeats > 1) > 0.3 else 0.0
    width, heaped = np.full(x.size, resolution), _heaps(repeats)
    width[heaped] = max(0.15 * np.ptp(Points(x, repeats, 0.0).quantile([0.1, 0.9])), resolution)
    if not width.any():
        return Points(x, weights, 0.0)
    if x.size > 10 * MOST:
        return Points(x, weights, float(width.max()) / 2)
    spread = width > 0
    pieces = (x[spread, None] + width[spread, None] * PIECES).ravel()
    low, high = max(bounds[0], x[0] - resolution / 2 if x[0] else 0.0), min(bounds[1], x[-1] + resolution / 2)
    folded = high - np.abs(high - low - np.abs(pieces - low))
    every = np.r_[x[~spread], folded]
    order = np.argsort(every)
    return Points(
        every[order],
        np.r_[weights[~spread], np.repeat(weights[spread] / PIECES.size, PIECES.size)][order],
        resolution,
    )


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
