"""A figure for each sample of a matrix in memory."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from ...compute.arrays import Array
from ...compute.blocks import slices
from ...compute.sparse import is_sparse
from .columns import BLOCK, canonical, edges_of
from .scales import Scale


def _along_rows(matrix: Any, join: np.ufunc, start: float, terms: Callable[[Array], Array]) -> Array:
    """Join each row's ``terms``, which must make ``start`` of a zero."""
    joined = np.full(matrix.shape[0], start)
    if not is_sparse(matrix):
        for part in slices(len(matrix), BLOCK // matrix.shape[1]):
            joined[part] = join.reduce(terms(matrix[part]), axis=1, dtype=float)
        return joined
    matrix = canonical(matrix)
    for first, stop in pairwise(edges_of(matrix.indptr, BLOCK, len(matrix.indptr))):
        pointers = matrix.indptr[first : stop + 1]
        values = terms(matrix.data[pointers[0] : pointers[-1]])
        if matrix.format == "csc":
            join.at(joined, matrix.indices[pointers[0] : pointers[-1]], values.astype(float))
        elif (filled := np.flatnonzero(np.diff(pointers))).size:
            joined[first + filled] = join.reduceat(values, pointers[filled] - pointers[0], dtype=float)
    return joined


def totals(scale: Scale, matrix: Any) -> Array:
    """Return each sample's total count, or NaN if it has a negative value."""

    def terms(values: Array) -> Array:
        if not values.min(initial=0) >= 0:
            values = np.where(values < 0, np.nan, np.fmax(values, 0))
        return scale.linear(values)

    return _along_rows(matrix, np.add, 0.0, terms)


def least_positive(matrix: Any) -> Array:
    def terms(values: Array) -> Array:
        return values if values.min(initial=1) > 0 else np.where(values > 0, values, np.inf)

    return _along_rows(matrix, np.minimum, np.inf, terms)


def positives(matrix: Any) -> Array:
    """Return how many of each sample's values are above zero."""
    return _along_rows(matrix, np.add, 0.0, lambda values: values > 0)
