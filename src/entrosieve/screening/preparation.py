"""The usual steps before expression values are compared."""

from typing import Any

import numpy as np

from ..compute.cluster import is_dask
from .table import is_sparse, is_stored


def in_memory(X: Any) -> Any:
    """Return a matrix that may be on disk or in Dask."""
    return X.compute() if is_dask(X) else X[:] if is_stored(X) else X


def logarithms(tables: list[Any]) -> tuple[list[Any], str]:
    """Return log x of each table, or log(1 + x) if any has zeros, and which it was."""
    lowest = min(
        np.fmin.reduce(X.data, initial=0) if is_sparse(X) else np.fmin.reduce(np.asarray(X), axis=None)
        for X in tables
    )
    if lowest < 0:
        raise ValueError(
            f"the table has negative values, down to {lowest:g}, so it has no logs: it may be logged already"
        )
    if lowest > 0:
        return [np.log(X) for X in tables], "log x"
    return [X.log1p() if is_sparse(X) else np.log1p(X) for X in tables], "log(1 + x)"


def standardised(X: Any) -> Any:
    """Return each sample at mean 0 and standard deviation 1 over its features."""
    if is_sparse(X):
        raise ValueError("standardising would fill in a sparse table's zeros: use --normalize for counts")
    present = np.maximum((X == X).sum(axis=1, keepdims=True), 1)
    centred = X - np.nansum(X, axis=1, keepdims=True) / present
    spread = np.sqrt(np.nansum(centred**2, axis=1, keepdims=True) / present)
    return centred / np.where(spread > 0, spread, 1)


def holds_counts(X: Any) -> bool:
    """Say whether a table looks like raw counts of cells: many features, whole numbers, and zeros among them."""
    part = in_memory(X[:2000])
    values = part.data if is_sparse(part) else np.asarray(part)
    values = values[values == values]
    zeros = is_sparse(part) or (values == 0).any()
    return bool(
        X.shape[1] >= 50
        and zeros
        and values.size
        and values.min() >= 0
        and (values == np.round(values)).all()
        and values.max() > 2
    )
