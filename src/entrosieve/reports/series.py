"""Several curves' distributions together: on one grid, in one picture, and their peaks in order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..compute.arrays import Array
from ..inverse.invert.result import Inversion
from ..inverse.select.result import Selection
from ..kernels.base import Scale

Named = Sequence[tuple[str, Inversion | Selection]]


def _along_first(result: Inversion | Selection) -> Array:
    return result.distribution.reshape(result.grids[0].values.size, -1).sum(axis=1)


def _common_grid(grids: list[Scale]) -> Scale:
    """Return the one grid that they share, or one that spans them all as finely as the first."""
    first = grids[0]
    if all(np.array_equal(grid.values, first.values) for grid in grids):
        return first
    own, every = first.values, np.concatenate([grid.values for grid in grids])
    spaced, scaled = (np.geomspace, np.log) if first.logarithmic else (np.linspace, np.asarray)
    size = round(np.ptp(scaled(every)) / np.ptp(scaled(own)) * (own.size - 1)) + 1
    return first._replace(values=spaced(every.min(), every.max(), min(size, 4 * own.size)))


def wide_table(fits: Named) -> pd.DataFrame:
    """Return a column of masses for each curve, which are moved between bins without loss."""
    grid = _common_grid([result.grids[0] for _, result in fits])
    x = np.log(grid.values) if grid.logarithmic else grid.values
    edges = np.exp((x[1:] + x[:-1]) / 2) if grid.logarithmic else (x[1:] + x[:-1]) / 2
    columns = [np.array(grid.labels or grid.values)]
    for _, result in fits:
        own, masses = result.grids[0], _along_first(result)
        if not np.array_equal(own.values, grid.values):
            masses = np.diff([0, *(own.between(None, edge) @ masses for edge in edges), masses.sum()])
        columns.append(masses)
    return pd.DataFrame(dict(enumerate(columns))).set_axis([grid.label, *(name for name, _ in fits)], axis=1)


def overlay(fits: Named, ax: Any) -> None:
    from ..plots.curves import draw_overlay

    curves = [(name, result.grids[0], result.words.drawn(_along_first(result))) for name, result in fits]
    draw_overlay(ax, curves, fits[0][1].words.field.ordinate)


def peak_series(fits: Sequence[tuple[str, Inversion]], ax: Any) -> None:
    from ..plots.curves import draw_series

    fields = ["position", "position_low", "position_high", "share"]
    draw_series(
        ax, [(name, result.peaks()[fields].to_numpy(float)) for name, result in fits], fits[0][1].grids[0]
    )
