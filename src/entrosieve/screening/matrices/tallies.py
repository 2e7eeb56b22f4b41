"""Sums of features over groups of samples, for fold changes and pseudobulk."""

from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import add_at, at_least, each, lowest, summed, where
from ...compute.sources import leaf
from .columns import Columns


class Tallies(NamedTuple):
    """(features, groups): the sum, the values above zero and the values missing. (features,): the least above zero."""

    sums: Array
    expressing: Array
    missing: Array
    least: Array


def tally(columns: Columns, groups: int) -> Tallies:
    features = columns.starts.size - 1
    sums, expressing, missing = np.empty((3, features, groups))
    out = Tallies(sums, expressing, missing, np.empty(features))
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
        least, gaps = np.inf, 0
        for i in each(values.size):
            labelled = cells[i] >= 0
            absent = np.isnan(values[i])
            group = _group_of(cells[i], groups, stratified)
            value = where(labelled & ~absent, values[i], 0.0)
            add_at(sums, group, value)
            add_at(expressing, group, 1.0 * (value > 0.0))
            least = lowest(least, where(value > 0.0, value, np.inf))
            gaps += summed(absent)
        for i in each(values.size if gaps else 0):
            add_at(
                missing,
                _group_of(cells[i], groups, stratified),
                1.0 * (np.isnan(values[i]) & (cells[i] >= 0)),
            )
        out.least[column] = least


@leaf
def _group_of(cell: Any, groups: int, stratified: bool) -> Any:
    known = np.uint32(at_least(cell, 0))
    return np.uint32(known % np.uint32(groups)) if stratified else known
