"""The compiled loops over a block of features: all groups at once, or each against the rest."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.linalg import set_scaled
from ...compute.sources import inlined, leaf
from ...scores.null.adaptive import all_groups, choose_group, one_against_rest
from ...scores.null.bins import Bins, new_bins, reset
from ...scores.null.combination import Combination
from ...scores.null.enumeration import tie_pattern
from ...scores.omnibus import between_groups, occupied_cells
from ...scores.profile import Profile, new_profile, new_sample, score_sample
from ...scores.sorting import new_sorter
from ...scores.statistics import stratum_sizes
from ..matrices.columns import Columns, longest_column
from ..matrices.sorted_column import read_column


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
def compare_one(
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
        score_sample(sample, basis, profile)
        reset(bins, profile)
        for row in range(rows):
            compare_one(bins, profile, sample.sizes, groups - rows + row, basis, table, out, column, row)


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
        score_sample(sample, basis, profile)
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
