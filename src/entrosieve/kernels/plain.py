"""Any matrix as a kernel."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import finite, vector
from ..compute.names import index_of_rows
from ..compute.sparse import checked_sparse, is_sparse
from .base import Kernel, Scale, Window, check_size, measured_axis


def _scale(given: Any, size: int, name: str, unit: str) -> Scale:
    """Return the bins' positions or their names. Names such as x1, x2 and x3 only count them."""
    if (given := np.asarray(given)).shape != (size,):
        raise ValueError(
            f"grid has shape {given.shape}: give a position or a name for each of the {size} columns"
        )
    with suppress(ValueError, TypeError):
        given = given.astype(float)
    if given.dtype != float:
        labels = tuple(map(str, given))
        stems = [label.rstrip("0123456789") for label in labels]
        numbers = [
            float(label.removeprefix(stem) or "nan") for label, stem in zip(labels, stems, strict=True)
        ]
        if size > 2 and len(set(stems)) == 1 and (np.diff(numbers) == 1).all():
            return Scale(np.arange(size), "bin")
        return Scale(np.arange(size), "component", labels=labels)
    steps = np.diff(values := vector(given, "grid").copy())
    if not ((steps > 0).all() or (steps < 0).all()):
        raise ValueError(
            "grid must be in order, without repeats: if the columns have no order, give them names"
        )
    is_geometric = (
        size > 2 and values.min() > 0 and np.ptp(np.diff(np.log(values))) < 0.1 * np.ptp(steps) / values.max()
    )
    return Scale(values, name, unit, bool(is_geometric))


def matrix(
    values: ArrayLike,
    axis: ArrayLike | None = None,
    grid: ArrayLike | None = None,
    *,
    window: Window = None,
    name: str = "position",
    unit: str = "",
    copy: bool = True,
) -> Kernel:
    """Any (measurements, bins) matrix, with an axis and a grid of its own.

    Parameters
    ----------
    axis, grid
        The position of each row and of each column. By default a data frame's labels, or else their numbers.
        Names as the grid mean that the columns have no order, as in unmixing.
    window
        ``(first, last)``: fit only the rows in this range of the axis.
    name, unit
        Of the grid, for labels.
    copy
        False saves memory, but the matrix must then be left alone.

    Examples
    --------
    >>> matrix(np.eye(3), grid=[450, 500, 550], name="wavelength", unit="nm").grids[0].label
    'wavelength (nm)'
    """
    table = finite(checked_sparse(values, "kernel").toarray() if is_sparse(values) else values, "kernel")
    if table.ndim != 2 or not table.size:
        raise ValueError(f"kernel must be a (measurements, bins) matrix, but has shape {table.shape}")
    (rows, bins), names = table.shape, index_of_rows(values)
    check_size(rows, bins)
    if names is not None:
        columns = values.columns  # type: ignore[union-attr]
        axis = names if axis is None and names.dtype.kind == "f" and np.isfinite(names).all() else axis
        grid = columns if grid is None and list(columns) != list(range(bins)) else grid
    places, used = measured_axis(np.arange(rows) if axis is None else axis, "axis", window, signed=True)
    if places.size != rows:
        raise ValueError(f"axis has {places.size} values, but the matrix has {rows} rows")
    return Kernel(
        "matrix",
        (np.array(table, order="C", copy=copy or None),),
        (Scale(np.arange(rows), "measurement") if axis is None else Scale(places, "axis"),),
        (Scale(np.arange(bins), "bin") if grid is None else _scale(grid, bins, name, unit),),
        used,
        names=names,
    )


def as_kernel(kernel: Kernel | ArrayLike, *, copy: bool = True) -> Kernel:
    return kernel if isinstance(kernel, Kernel) else matrix(kernel, copy=copy)
