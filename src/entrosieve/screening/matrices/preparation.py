"""The usual steps before expression values are compared."""

from typing import Any

import numpy as np

from ...compute.sparse import is_sparse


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
