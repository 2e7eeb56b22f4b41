"""Wilcoxon's signed ranks, for strata of one sample a group: ranks within a pair would keep only the sign."""

import math

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import each, final, running, sum_of_products, summed
from ...compute.linalg import add_scaled, set_scaled, sum_of
from ...compute.sources import leaf
from ...scores.null.tails import log_normal_tail
from ...scores.sorting import count_runs, new_sorter, sort_labelled
from ..matrices.columns import Columns

MOST_COUNTED = 60  # pairs up to which the null is exact


@leaf
def _two_sided(ranks: Array, observed: float, ways: Array, spare: Array) -> float:
    """Return the log p-value of a sum of some of these doubled mid-ranks, each taken with a chance of a half."""
    total, squares = sum_of(ranks), 0.0
    lesser = int(min(observed, total - observed))
    if ranks.size > MOST_COUNTED:
        for i in each(ranks.size):
            squares += sum_of_products(ranks[i], ranks[i])
        z = (total - 2.0 * lesser - ranks[0]) / math.sqrt(squares)
        return min(math.log(2.0) + log_normal_tail(z), 0.0)
    ways[: lesser + 1] = 0.0
    ways[0] = 1.0
    for i in range(ranks.size):
        if ranks[i] <= lesser:
            set_scaled(spare[: lesser + 1], 1.0, ways)
            add_scaled(ways[int(ranks[i]) : lesser + 1], 1.0, spare)
    return min(math.log(sum_of(ways[: lesser + 1])) + (1 - ranks.size) * math.log(2.0), 0.0)


@entry
def signed_ranks(columns: Columns, sizes: Array, reference: int, log_pvalues: Array) -> None:
    """Test each other group against one, in the strata that have both."""
    strata, groups = sizes.shape
    table, sorter = np.empty(strata * groups + 1), new_sorter(strata)
    gaps, counts, ranks = np.empty(strata + 1), np.empty(strata + 1), np.empty(strata)
    signs, levels = np.empty(strata + 1, np.int32), np.empty(strata + 1, np.uint32)
    ways, spare = np.empty(MOST_COUNTED**2), np.empty(MOST_COUNTED**2)
    for column in paced(len(log_pvalues)):
        first, stop = columns.starts[column], columns.starts[column + 1]
        values, cells = (
            columns.values[first:stop],
            columns.cells if columns.dense else columns.cells[first:stop],
        )
        table[:] = 0.0
        for i in each(values.size):  # samples that are left out go to the spare place at the end
            table[cells[i]] = values[i]
        for row in range(groups - 1):
            group, count = row + (row >= reference), 0
            own, theirs = table[group::groups], table[reference::groups]
            for s in each(strata):
                kept = (sizes[s, group] * sizes[s, reference] > 0.0) & (np.abs(own[s] - theirs[s]) > 0.0)
                count = running(count, kept)
                gaps[count - kept], signs[count - kept] = np.abs(own[s] - theirs[s]), own[s] > theirs[s]
            pairs = final(count)
            keys, below, observed = gaps[:pairs].view(np.int64), 0.0, 0.0
            sort_labelled(keys, signs[:pairs], sorter)
            for level in each(count_runs(keys, 0, counts, levels[:pairs])):
                below = running(below, counts[level])
                counts[level] = 2.0 * below - counts[level] + 1.0
            for i in each(pairs):
                ranks[i] = counts[levels[i]]
                observed += summed(ranks[i] * signs[i])
            log_pvalues[column, row] = _two_sided(ranks[:pairs], observed, ways, spare)
