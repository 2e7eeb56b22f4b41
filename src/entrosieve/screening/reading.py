"""A column of a block as a sorted sample."""

import numpy as np

from ..compute.arrays import Array
from ..compute.jit import leaf
from ..compute.linalg import set_scaled
from ..scores.profile import Sample
from ..scores.sorting import Sorter, sort_labelled
from .columns import Columns

MAGNITUDE = 2**63 - 1
INFINITY = 0x7FF << 52


@leaf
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
    count, least = np.uint64(0), MAGNITUDE
    for i in range(values.size):
        size = values[i] & MAGNITUDE
        if size > INFINITY and cells[i] >= 0:
            sample.sizes[cells[i] // groups, cells[i] % groups] -= 1.0
        keys[count], labels[count] = values[i], cells[i]
        count += np.uint64((size != 0) & (size <= INFINITY) & (cells[i] >= 0))
    keys, labels = keys[:count], labels[:count]
    for i in range(keys.size):
        least = min(least, keys[i] & MAGNITUDE)
    # A float's bits order its size. Closing the gap around zero keeps the keys' range short.
    for i in range(keys.size):
        size = (keys[i] & MAGNITUDE) - least + 1
        keys[i] = size if keys[i] > 0 else -size
    sort_labelled(keys, labels, sorter)
    sample.starts[0], sample.starts[1] = 0, keys.size
    if strata > 1:
        partition(keys, labels, groups, sample.starts, sorter)
