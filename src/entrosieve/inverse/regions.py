"""Parts of a grid, or of a map's two."""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

import numpy as np

from ..compute.arrays import Array, finite
from ..kernels.base import Scale

Span = tuple[float | None, float | None]


def side_of(grids: Sequence[Scale], axis: str | int | None) -> int:
    """Return the number of the side that has this name or number."""
    if axis is None and len(grids) == 1:
        return 0
    for k, grid in enumerate(grids):
        if str(axis).lower() in (str(k), str(k - len(grids)), grid.name.lower()):
            return k
    raise ValueError(
        f"axis must say which side to take, {' or '.join(repr(grid.name) for grid in grids)}, but is {axis!r}"
    )


def spans_along(grids: Sequence[Scale], axis: str | int | None, span: Span) -> list[Span]:
    return [span if k == side_of(grids, axis) else (None, None) for k in range(len(grids))]


def region(grids: Sequence[Scale], spans: Sequence[Span]) -> Array:
    """Return the share of each bin that lies within a span on every side."""
    if len(spans) != len(grids):
        raise ValueError(f"give a (low, high) for each of {' and '.join(grid.name for grid in grids)}")
    return reduce(np.multiply.outer, (grid.between(*span) for grid, span in zip(grids, spans, strict=True)))


def spans_between(cutoffs: Sequence[float]) -> dict[str, Span]:
    """Name the ranges that cut-offs leave, from the lowest up."""
    ends = np.unique(finite(cutoffs, "cutoffs")).tolist()
    return {f"share_{k}": span for k, span in enumerate(pairwise([None, *ends, None] if ends else []), 1)}


def shares_between(grids: Sequence[Scale], cutoffs: Sequence[float]) -> dict[str, Array]:
    """Return the regions of those ranges; of a map, along its last side."""
    grid = grids[-1]
    if outside := [
        cutoff for cutoff in cutoffs if not 0 < grid.between(None, cutoff).sum() < grid.values.size
    ]:
        raise ValueError(
            f"a cut-off of {outside[0]:g} is outside the grid of {grid.label}, {grid.values.min():.3g} to {grid.values.max():.3g}: give it in the grid's unit"
        )
    return {
        name: region(grids, spans_along(grids, len(grids) - 1, span))
        for name, span in spans_between(cutoffs).items()
    }
