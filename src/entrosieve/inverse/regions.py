"""Parts of a grid, or of a map's two."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from ..compute.arrays import Array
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
