"""The usual steps before expression values are compared."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ...compute.arrays import unmasked
from ...compute.blocks import slices
from ...compute.sparse import is_sparse
from ...compute.stores import read_part

LEAST_GENES = 50
SCANNED = 2**24  # values at a time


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
    if X.shape[1] < LEAST_GENES:
        return False
    if is_sparse(X):
        parts: Iterable[Any] = (X.data[part] for part in slices(X.nnz, SCANNED))
    else:
        # A CSC file is read as it lies.
        across = getattr(X, "format", None) == "csc"
        pieces = slices(X.shape[across], SCANNED // X.shape[not across])
        parts = (read_part(X, (slice(None), piece) if across else piece) for piece in pieces)
    zeros, largest = is_sparse(X), 0.0
    for part in parts:
        values = part.data if is_sparse(part) else unmasked(part)
        if np.fmin.reduce(values, axis=None, initial=0) < 0 or (
            values.dtype.kind == "f" and (np.floor(values) < values).any()
        ):
            return False
        zeros = zeros or is_sparse(part) or bool((values == 0).any())
        largest = max(largest, np.fmax.reduce(values, axis=None, initial=0))
    return zeros and largest > 2
