"""The peaks of an estimate, with intervals from the posterior draws and the probability that each is real."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ...compute.arrays import Array
from ...kernels.base import Scale
from ...kernels.linear import mean_of
from ...tuned import EVEN_ODDS, VALLEY

if TYPE_CHECKING:
    import pandas as pd

LEAST_AREA = 1e-3  # of the total


def basins(mass: Array) -> Array:
    """Number each bin by the summit that steepest ascent leads to, joining summits without a real valley."""
    from scipy import ndimage

    index = np.arange(mass.size).reshape(mass.shape)
    rank = np.argsort(np.argsort(mass, axis=None, kind="stable")).reshape(mass.shape)
    uphill = np.argsort(rank, axis=None)[ndimage.maximum_filter(rank, 3, mode="nearest")].ravel()
    while (uphill != uphill[uphill]).any():
        uphill = uphill[uphill]
    flat = mass.ravel()
    sides = [np.moveaxis(index, k, 0) for k in range(mass.ndim)]
    a, b = (np.concatenate([side[part].ravel() for side in sides]) for part in (slice(1, None), slice(-1)))
    crossing = uphill[a] != uphill[b]
    a, b = a[crossing], b[crossing]
    passes = np.minimum(flat[a], flat[b])
    for k in np.argsort(-passes):
        low, high = sorted((uphill[a[k]], uphill[b[k]]), key=lambda summit: flat[summit])
        if passes[k] >= VALLEY * flat[low] or flat[uphill == low].sum() < LEAST_AREA * flat.sum():
            uphill[uphill == low] = high
    return np.unique(uphill, return_inverse=True)[1].reshape(mass.shape)


def _stands_apart(draws: Array, labels: Array, peak: int, summit: float) -> float:
    """Return the share of draws in which this basin rises above where it meets its neighbours."""
    from scipy import ndimage

    inside = labels == peak
    border = (ndimage.binary_dilation(~inside) & inside).ravel()
    top = draws[:, inside.ravel()].max(axis=1)
    return float(np.mean((draws[:, border].max(axis=1, initial=0) < VALLEY * top) & (top > 0.1 * summit)))


def _measures(masses: Array, grids: tuple[Scale, ...]) -> dict[str, Array]:
    """Return the area, and the position and width along each side, of masses along the last axis."""
    found = {"area": masses.sum(axis=-1)}
    # The centre of a high power is a summit that moves smoothly between bins.
    heights = masses / masses.max(axis=-1, keepdims=True)
    sharpened = heights ** np.clip(heights.sum(axis=-1, keepdims=True) / 2.5, 2, 12)
    mesh = np.meshgrid(*(grid.values for grid in grids), indexing="ij")
    for grid, values, tag in zip(grids, mesh, ("", "_2"), strict=False):
        x = np.log10(values.ravel()) if grid.logarithmic else values.ravel()
        mean, summit = mean_of(x, masses), mean_of(x, sharpened)
        found[f"position{tag}"] = 10**summit if grid.logarithmic else summit
        found[f"width{tag}"] = np.sqrt(np.maximum(mean_of(x * x, masses) - mean**2, 0))
    return found


def peak_table(
    estimate: Array,
    draws: Array,
    grids: tuple[Scale, ...],
    tails: tuple[float, float],
    cost_without: Callable[[Array], float],
) -> "pd.DataFrame":
    """Describe every peak. ``cost_without`` gives the rise in chi-square when some bins must be empty."""
    import pandas as pd

    labels, rows = basins(estimate), []
    for peak in range(labels.max() + 1 if estimate.any() else 0):
        inside = (labels == peak).ravel()
        mass = estimate.ravel() * inside
        row = {name: float(value) for name, value in _measures(mass, grids).items()}
        for name, values in _measures(draws * inside + 1e-12 * mass, grids).items():
            low, high = np.quantile(values, tails)
            row |= {f"{name}_low": min(low, row[name]), f"{name}_high": max(high, row[name])}
        needed = 1 / (1 + np.exp(min((EVEN_ODDS - cost_without(inside)) / 2, 50)))
        row |= {
            "share": row["area"] / estimate.sum(),
            "probability": needed * _stands_apart(draws, labels, peak, mass.max()),
        }
        rows.append(row)
    measures = ["position", "area", "width"] + ["position_2", "width_2"] * (len(grids) > 1)
    columns = [
        *measures,
        "share",
        "probability",
        *(f"{name}_{end}" for name in measures for end in ("low", "high")),
    ]
    return pd.DataFrame(rows, columns=columns, dtype=float).sort_values("position", ignore_index=True)
