"""The compiled loops over a block of features: all groups at once, each against the rest, or against one."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import each
from ...compute.linalg import set_scaled
from ...compute.sources import inlined, leaf
from ...scores.null.adaptive import all_groups, choose_group, one_against_rest
from ...scores.null.bins import Bins, new_bins, reset
from ...scores.null.combination import Combination
from ...scores.null.enumeration import tie_pattern
from ...scores.omnibus import between_groups, occupied_cells
from ...scores.orthonormal import LEGENDRE
from ...scores.profile import Profile, new_profile, new_sample, score_sample, score_stratum
from ...scores.sorting import new_sorter
from ...scores.statistics import stratum_sizes
from ..matrices.columns import Columns, longest_column
from ..matrices.sorted_column import partition, read_column


class Comparisons(NamedTuple):
    """For each feature and group: the components along a last axis, the log p-value and the AUC."""

    components: Array
    log_pvalues: Array
    auc: Array


@leaf
def _auc(rank_sum: float, sizes: Array, totals: Array, group: int) -> float:
    pairs = 0.0
    for s in range(len(sizes)):
        pairs += sizes[s, group] * (1.0 - sizes[s, group] / max(totals[s], 1.0))
    return 0.5 + rank_sum / pairs if pairs > 0.0 else 0.5


@inlined
def _compare(
    bins: Bins,
    profile: Profile,
    sizes: Array,
    group: int,
    basis: int,
    table: Combination,
    out: Comparisons,
    column: int,
    row: int,
) -> None:
    freedom = stratum_sizes(sizes, bins.totals)
    out.log_pvalues[column, row] = one_against_rest(bins, profile, sizes, group, freedom, basis, table)
    set_scaled(out.components[column, row], 1.0 / np.sqrt(max(freedom, 1.0)), bins.z)
    out.auc[column, row] = _auc(profile.sums[group, 0], sizes, bins.totals, group)


@entry
def against_rest(
    columns: Columns, bits: Array, sizes: Array, basis: int, table: Combination, out: Comparisons
) -> None:
    """Test the last groups, as many as ``out`` has room for, from one ranking of each feature."""
    longest = longest_column(columns)
    strata, groups = sizes.shape
    features, rows, degree = out.components.shape
    sorter, sample = new_sorter(longest), new_sample(longest, strata, groups)
    profile, bins = new_profile(longest, strata, groups, degree), new_bins(longest, strata, degree)
    for column in paced(features):
        read_column(columns, bits, column, sizes, sample, sorter)
        score_sample(sample, basis, degree, profile)
        reset(bins, profile)
        for row in range(rows):
            _compare(bins, profile, sample.sizes, groups - rows + row, basis, table, out, column, row)


@leaf
def _tabulate(keys: Array, zeros: float, values: Array, counts: Array) -> int:
    """List the distinct keys with their counts, zero among them even if it has none; return how many."""
    size, zero = 0, -1
    for i in range(keys.size + 1):
        if zero < 0 and (i == keys.size or keys[i] > 0):
            zero, values[size], counts[size] = size, 0, zeros
            size += 1
        if i < keys.size:
            if size == 0 or values[size - 1] != keys[i]:
                values[size], counts[size] = keys[i], 0.0
                size += 1
            counts[size - 1] += 1.0
    return size


@leaf
def _pool(
    values: Array, counts: Array, keys: Array, zeros: float, pooled: Array, levels: Array
) -> tuple[int, int]:
    """Insert a group's sorted keys into the reference's table; return its levels and which is zero."""
    size, taken, zero, previous, j = 0, 0, -2, 0, 0
    while j < keys.size or zero == -2:
        is_zero = zero == -2 and (j == keys.size or keys[j] > 0)
        key = 0 if is_zero else keys[j]
        if is_zero or key != previous:
            below, span = taken, values.size - taken
            while span > 0:
                half = span >> 1
                below, span = (
                    (below + half + 1, span - half - 1) if values[below + half] < key else (below, half)
                )
            set_scaled(pooled[size : size + below - taken], 1.0, counts[taken:])
            shared = below < values.size and values[below] == key
            size, taken = size + below - taken + 1, below + shared
            pooled[size - 1] = counts[below] if shared else 0.0
        previous = key
        pooled[size - 1] += zeros if is_zero else 1.0
        if not is_zero:
            levels[j], j = size - 1, j + 1
        elif pooled[size - 1] > 0.0:
            zero = size - 1
        else:
            zero, size = -1, size - 1
    set_scaled(pooled[size : size + values.size - taken], 1.0, counts[taken:])
    return size + values.size - taken, zero


@entry
def against_reference(
    columns: Columns, bits: Array, sizes: Array, reference: int, table: Combination, out: Comparisons
) -> None:
    """Test each other group against one. A feature is sorted once, and then only merged."""
    longest = longest_column(columns)
    strata, groups = sizes.shape
    features, rows, degree = out.components.shape
    sorter, sample = new_sorter(longest), new_sample(longest, strata, groups)
    profile, bins = new_profile(longest + 1, strata, 2, degree), new_bins(longest, strata, degree)
    starts, edges = np.empty(strata * groups + 1, np.int64), np.empty(strata + 1, np.int64)
    values = np.empty(longest + strata, np.int64)
    counts = np.empty(longest + strata)
    pair = np.empty((strata, 2))
    for column in paced(features):
        read_column(columns, bits, column, sizes, sample, sorter)
        for s in range(1, strata):
            for i in each(sample.starts[s], sample.starts[s + 1]):
                sample.groups[i] += s * groups
        partition(sample.keys[: sample.starts[-1]], sample.groups, 1, starts, sorter)  # every label becomes 0
        edges[0] = 0
        for s in range(strata):
            keys = sample.keys[starts[s * groups + reference] : starts[s * groups + reference + 1]]
            pair[s, 1] = sample.sizes[s, reference]
            edges[s + 1] = edges[s] + _tabulate(
                keys, pair[s, 1] - keys.size, values[edges[s] :], counts[edges[s] :]
            )
        for row in range(rows):
            group = row + (row >= reference)
            for s in range(strata):
                own = slice(starts[s * groups + group], starts[s * groups + group + 1])
                theirs = slice(edges[s], edges[s + 1])
                keys, levels, pair[s, 0] = sample.keys[own], profile.levels[own], sample.sizes[s, group]
                count, zero = _pool(
                    values[theirs],
                    counts[theirs],
                    keys,
                    pair[s, 0] - keys.size,
                    profile.counts[profile.starts[s] :],
                    levels,
                )
                score_stratum(profile, s, count, zero, sample.groups[own], levels, pair[s], LEGENDRE, degree)
            reset(bins, profile)
            _compare(bins, profile, pair, 0, LEGENDRE, table, out, column, row)


class Omnibus(NamedTuple):
    """For each feature: its correlation ratios, its log p-value, and the group that stands out most, with its AUC and z.

    ``patterns`` is not zero where the p-value can be made exact, from the first quadratic form in ``forms``.
    """

    components: Array
    log_pvalues: Array
    auc: Array
    standout: Array
    contrasts: Array
    patterns: Array
    forms: Array


@entry
def all_at_once(
    columns: Columns, bits: Array, sizes: Array, basis: int, table: Combination, out: Omnibus
) -> None:
    """Test three or more groups together."""
    longest, (strata, groups), (features, degree) = longest_column(columns), sizes.shape, out.components.shape
    sorter, sample = new_sorter(longest), new_sample(longest, strata, groups)
    profile, bins = new_profile(longest, strata, groups, degree), new_bins(longest, strata, degree)
    cells, forms, ranks = occupied_cells(sizes), np.empty(degree), np.empty(degree)
    complete = stratum_sizes(sizes, bins.totals)
    for column in paced(features):
        read_column(columns, bits, column, sizes, sample, sorter)
        score_sample(sample, basis, degree, profile)
        reset(bins, profile)
        freedom, most = stratum_sizes(sample.sizes, bins.totals), 0.0
        for j in range(degree):
            forms[j], ranks[j] = between_groups(profile, sample.sizes, bins.totals, j, cells)
            out.components[column, j] = np.sqrt(forms[j] / max(freedom, 1.0))
        out.log_pvalues[column], usable = all_groups(bins, profile, sample, forms, ranks, freedom, table)
        if usable == 1 and strata == 1 and freedom == complete:
            out.patterns[column] = tie_pattern(profile.counts[: profile.starts[1]], sizes[0])
            out.forms[column] = forms[0]
        for g in range(groups):
            square = 0.0
            for j in range(choose_group(bins, profile, sample.sizes, g, freedom, table.log_weights.size)[0]):
                square += bins.z[j] ** 2
            if square > most * (1.0 + 1e-9):
                most, out.standout[column] = square, g
                out.auc[column] = _auc(profile.sums[g, 0], sample.sizes, bins.totals, g)
                set_scaled(out.contrasts[column], 1.0, bins.z)
