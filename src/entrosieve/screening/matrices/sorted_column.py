"""A column of a block as a sorted sample."""

import numpy as np

from ...compute.arrays import Array
from ...compute.lanes import add_at, at_least, each, final, lowest, running, summed, where
from ...compute.linalg import set_scaled
from ...compute.sources import inlined, interpreted_as, leaf
from ...scores.profile import Sample
from ...scores.sorting import Sorter, sort_labelled
from .columns import Columns

MAGNITUDE = 2**63 - 1
INFINITY = 0x7FF << 52


def _by_argsort(keys: Array, cells: Array, width: int, starts: Array, sorter: Sorter) -> None:
    parts, rests = np.divmod(cells[: keys.size], width)
    order = np.argsort(parts, kind="stable")
    keys[:], cells[: keys.size] = keys[order], rests[order]
    starts[:] = np.searchsorted(parts[order], np.arange(starts.size))


@interpreted_as(_by_argsort)
@inlined
def partition(keys: Array, cells: Array, width: int, starts: Array, sorter: Sorter) -> None:
    """Bring the keys of each ``cells // width`` together, in order, and keep ``cells % width``."""
    for k in range(starts.size):
        starts[k] = 0
    for i in range(keys.size):
        sorter.spare[i], sorter.spare_labels[i] = keys[i], cells[i]
        starts[np.uint32(cells[i]) // np.uint32(width)] += 1
    for k in range(1, starts.size):
        starts[k] += starts[k - 1]
    for i in range(keys.size - 1, -1, -1):
        part = np.uint32(sorter.spare_labels[i]) // np.uint32(width)
        starts[part] -= 1
        keys[starts[part]], cells[starts[part]] = sorter.spare[i], sorter.spare_labels[i] - part * width


@leaf
def read_column(
    columns: Columns, bits: Array, column: int, sizes: Array, sample: Sample, sorter: Sorter
) -> None:
    """Sort one column into ``sample``. ``bits`` is the values' memory as integers. NaN is left out."""
    first, stop = columns.starts[column], columns.starts[column + 1]
    values, cells = bits[first:stop], columns.cells if columns.dense else columns.cells[first:stop]
    strata, groups = sizes.shape
    for s in range(strata):
        set_scaled(sample.sizes[s], 1.0, sizes[s])
    keys, labels = sample.keys, sample.groups
    count, missing, least = 0, 0, MAGNITUDE
    for i in each(values.size):  # what is not kept is written over by the next
        size, labelled = values[i] & MAGNITUDE, cells[i] >= 0
        kept = (size != 0) & (size <= INFINITY) & labelled
        count = running(count, kept)
        keys[np.uint64(count - kept)], labels[np.uint64(count - kept)] = values[i], cells[i]
        missing += summed((size > INFINITY) & labelled)
    for i in each(values.size if missing else 0):
        cell, absent = at_least(cells[i], 0), ((values[i] & MAGNITUDE) > INFINITY) & (cells[i] >= 0)
        add_at(sample.sizes, (cell // groups, cell % groups), -1.0 * absent)
    keys, labels = keys[: final(count)], labels[: final(count)]
    for i in each(keys.size):
        least = lowest(least, keys[i] & MAGNITUDE)
    # A float's bits order its size. Closing the gap around zero keeps the keys' range short.
    for i in each(keys.size):
        size = (keys[i] & MAGNITUDE) - least + 1
        keys[i] = where(keys[i] > 0, size, -size)
    sort_labelled(keys, labels, sorter)
    sample.starts[0], sample.starts[1] = 0, keys.size
    if strata > 1:
        partition(keys, labels, groups, sample.starts, sorter)
