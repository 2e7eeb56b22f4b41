"""Sums of features over groups of samples, for fold changes and pseudobulk."""

from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import add_at, at_least, each, highest, summed, where
from ...compute.sources import leaf
from ...compute.sparse import is_sparse
from .columns import Columns


class Tallies(NamedTuple):
    """(features, groups): the sum, the values above zero and the values missing. (features,): what they are like."""

    sums: Array
    expressing: Array
    missing: Array
    largest: Array
    fractional: Array


def tally(columns: Columns, groups: int) -> Tallies:
    features = columns.starts.size - 1
    sums, expressing, missing = np.empty((3, features, groups))
    out = Tallies(sums, expressing, missing, np.zeros(features), np.zeros(features, bool))
    _tally(columns, bool(columns.cells.max(initial=0) >= groups), out)
    return out


@entry
def _tally(columns: Columns, stratified: bool, out: Tallies) -> None:
    features, groups = out.sums.shape
    for column in paced(features):
        first, stop = columns.starts[column], columns.starts[column + 1]
        values = columns.values[first:stop]
        cells = columns.cells if columns.dense else columns.cells[first:stop]
        sums, expressing, missing = out.sums[column], out.expressing[column], out.missing[column]
        sums[:] = expressing[:] = missing[:] = 0.0
        largest, fractions, gaps = 0.0, 0, 0
        for i in each(values.size):
            labelled = cells[i] >= 0
            absent = np.isnan(values[i])
            group = _group_of(cells[i], groups, stratified)
            value = where(labelled & ~absent, values[i], 0.0)
            add_at(sums, group, value)
            add_at(expressing, group, 1.0 * (value > 0.0))
            largest = highest(largest, value)
            fractions += summed(value != np.floor(value))
            gaps += summed(absent)
        for i in each(values.size if gaps else 0):
            add_at(
                missing,
                _group_of(cells[i], groups, stratified),
                1.0 * (np.isnan(values[i]) & (cells[i] >= 0)),
            )
        out.largest[column], out.fractional[column] = largest, fractions > 0


@leaf
def _group_of(cell: Any, groups: int, stratified: bool) -> Any:
    known = np.uint32(at_least(cell, 0))
    return np.uint32(known % np.uint32(groups)) if stratified else known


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
