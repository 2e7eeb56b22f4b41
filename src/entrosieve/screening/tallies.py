"""Sums of features over groups of samples, for fold changes and pseudobulk."""

from typing import Any, NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.jit import entry
from .columns import Columns
from .table import is_sparse


class Tallies(NamedTuple):
    """(features, groups): the sum, the values above zero and the values missing. (features,): what they are like."""

    sums: Array
    expressing: Array
    missing: Array
    largest: Array
    fractional: Array


def tally(columns: Columns, groups: int) -> Tallies:
    features = columns.starts.size - 1
    sums, expressing, missing = np.zeros((3, features, groups))
    out = Tallies(sums, expressing, missing, np.zeros(features), np.zeros(features, bool))
    _tally(columns, out)
    return out


@entry
def _tally(columns: Columns, out: Tallies) -> None:
    features, groups = out.sums.shape
    for column in range(features):
        first, stop = columns.starts[column], columns.starts[column + 1]
        values, cells = (
            columns.values[first:stop],
            columns.cells if columns.dense else columns.cells[first:stop],
        )
        sums, expressing, largest, fractional = out.sums[column], out.expressing[column], 0.0, False
        for i in range(values.size):
            if cells[i] >= 0:
                group = np.uint32(cells[i]) if cells[i] < groups else np.uint32(cells[i] % groups)
                if np.isnan(values[i]):
                    out.missing[column, group] += 1.0
                else:
                    sums[group] += values[i]
                    expressing[group] += values[i] > 0.0
                    largest, fractional = (
                        max(largest, values[i]),
                        fractional | (values[i] != np.floor(values[i])),
                    )
        out.largest[column], out.fractional[column] = largest, fractional


def depths(matrix: Any) -> Array:
    """Return each sample's total count."""
    values = matrix.data if is_sparse(matrix) else matrix
    if values.size and np.fmin.reduce(values, axis=None) < 0:
        raise ValueError("normalize needs counts, but X has negative values: use the layer of raw counts")
    if not is_sparse(matrix):
        totals = np.add.reduce(matrix, axis=1, dtype=float, where=matrix == matrix)
    else:
        totals, step = np.zeros(matrix.shape[0]), max(len(matrix.indptr) // 32, 1)
        for first in range(0, len(matrix.indptr) - 1, step):
            pointers = matrix.indptr[first : first + step + 1]
            part = slice(pointers[0], pointers[-1])
            lines = np.arange(first, first + pointers.size - 1)
            rows = np.repeat(lines, np.diff(pointers)) if matrix.format == "csr" else matrix.indices[part]
            totals += np.bincount(rows, np.nan_to_num(values[part]), totals.size)
    return totals
