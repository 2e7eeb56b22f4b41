"""``screen``: the features that differ between groups in any way."""

from typing import Any

import numpy as np

from ..compute.arrays import Array
from ..compute.blocks import map_blocks, thread_count
from ..compute.jit import entry
from ..scores.orthonormal import checked_basis
from ..scores.sorting import new_sorter
from .columns import Columns, Reader, column_blocks, longest_column
from .design import Design
from .ranking import new_profile, new_sample, read_column, score_sample
from .screening import Screening
from .statistics import between_groups, standardised, stratum_sizes
from .table import as_table


def screen(
    X: Any, y: Any, degree: int = 4, *, basis: str = "legendre", n_jobs: int | None = None
) -> Screening:
    """Rank features by how much their distributions differ between groups."""
    degree, number = checked_basis(degree, basis)
    threads = thread_count(n_jobs)
    table = as_table(X, (y,))
    design = Design.of(table.labels(y), None, table.matrix.shape[0])

    def work(read: Reader) -> Array:
        columns = read()
        components = np.zeros((columns.starts.size - 1, degree))
        _screen_block(columns, columns.values.view(np.int64), design.sizes, number, components)
        return components

    blocks = column_blocks(table.matrix, design.cells, None, threads, 2**16)
    components = np.concatenate(list(map_blocks(work, blocks, threads, "Screening")))
    return Screening(
        components, table.features, design.groups, design.sizes.sum(axis=0).astype(int), design.unlabelled
    )


@entry
def _screen_block(columns: Columns, bits: Array, sizes: Array, basis: int, components: Array) -> None:
    longest = longest_column(columns)
    (strata, groups), degree = sizes.shape, components.shape[1]
    sorter, sample = new_sorter(longest), new_sample(longest, strata, groups)
    profile, totals = new_profile(longest, strata, groups, degree), np.empty(strata)
    work = np.empty((groups + 1, groups if strata > 1 else 0))
    for column in range(len(components)):
        read_column(columns, bits, column, sizes, sample, sorter)
        score_sample(sample, basis, degree, profile)
        root = np.sqrt(max(stratum_sizes(sample.sizes, totals), 1.0))
        for j in range(degree):
            if groups == 2:
                components[column, j] = standardised(profile, sample.sizes, totals, j, 1) / root
            else:
                components[column, j] = (
                    np.sqrt(between_groups(profile, sample.sizes, totals, j, work)[0]) / root
                )
