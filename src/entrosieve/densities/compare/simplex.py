"""Nelder and Mead's search for many problems in step, with the settings by which SciPy fits a family."""

from collections.abc import Callable

import numpy as np

from ...compute.arrays import Array

TOLERANCE = 1e-4  # of the parameters and of the loss
CALLS = 200  # of the loss, for each parameter


def minima(loss: Callable[[Array, Array], Array], start: Array, count: int) -> Array:
    """Return a row of parameters for each of ``count`` problems. ``loss(rows, points)`` gives one value a row."""
    size, rows = start.size, np.arange(count)
    first = np.vstack([start, start + np.diag(np.where(start == 0, 0.00025, 0.05 * start))])
    corners, calls, found = np.tile(first, (count, 1, 1)), np.full(count, size + 1), np.empty((count, size))
    values = np.column_stack([loss(rows, corners[:, k]) for k in range(size + 1)])
    while True:
        order = np.arange(rows.size)[:, None], values.argsort(axis=1)
        corners, values = corners[order], values[order]
        found[rows] = corners[:, 0]
        spread = np.maximum(np.abs(corners - corners[:, :1]).max(axis=(1, 2)), values[:, -1] - values[:, 0])
        going = ~(spread <= TOLERANCE) & (calls < CALLS * size)
        if not going.any():
            return found
        rows, corners, values, calls = rows[going], corners[going], values[going], calls[going]

        centre = corners[:, :-1].mean(axis=1)
        away = centre - corners[:, -1]
        point, worst = centre + away, values[:, -1]
        value = loss(rows, point)
        # Unless the reflection is middling, try twice as far, half as far, or halfway back.
        reach = np.select([value < values[:, 0], value < values[:, -2], value < worst], [2, 1, 0.5], -0.5)
        other, second, tried = centre + reach[:, None] * away, value.copy(), reach != 1
        second[tried] = loss(rows[tried], other[tried])
        better = np.where(reach == 0.5, second <= value, second < np.fmin(value, worst))
        point[better], value[better] = other[better], second[better]
        stuck = (reach < 1) & ~better
        corners[~stuck, -1], values[~stuck, -1] = point[~stuck], value[~stuck]
        for k in range(1, size + 1) if stuck.any() else ():
            corners[stuck, k] = (corners[stuck, 0] + corners[stuck, k]) / 2
            values[stuck, k] = loss(rows[stuck], corners[stuck, k])
        calls += 1 + tried + size * stuck
