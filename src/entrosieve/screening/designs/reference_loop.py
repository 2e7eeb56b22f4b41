"""The compiled loop that tests each group against a reference. A feature is sorted once, and then only merged."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry, paced
from ...compute.lanes import each
from ...compute.sources import inlined, leaf
from ...scores.null.bins import Bins, new_bins, reset
from ...scores.null.combination import Combination
from ...scores.orthonormal import LEGENDRE
from ...scores.pooled import Levels, Places, locate, new_levels, new_places, score_pool, tabulate
from ...scores.profile import Profile, Sample, new_profile, new_sample
from ...scores.quadrature import (
    LEAST_GROUPS,
    LEAST_LEVELS,
    MOST_DEGREE,
    Moments,
    accumulate,
    new_moments,
    score_nodes,
    suits,
)
from ...scores.sorting import new_sorter
from ..matrices.columns import Columns, longest_column
from ..matrices.sorted_column import partition, read_column
from .group_loops import Comparisons, compare_one


class Merging(NamedTuple):
    starts: Array  # of each cell's keys
    edges: Array  # of the reference's levels in each stratum
    reference: Levels
    group: Levels
    places: Places
    moments: Moments
    sizes: Array  # (strata, 2): the group's and the reference's


@inlined
def _score_pair(sample: Sample, group: int, by_nodes: bool, merging: Merging, profile: Profile) -> None:
    starts, edges, reference, room, places, moments, sizes = merging
    for s in range(len(sizes)):
        cell, part = s * sample.sizes.shape[1] + group, slice(edges[s], edges[s + 1])
        keys, sizes[s, 0] = sample.keys[starts[cell] : starts[cell + 1]], sample.sizes[s, group]
        count = tabulate(keys, sizes[s, 0] - keys.size, room.keys, room.counts)
        own, theirs = (
            Levels(room.keys[:count], room.counts[:count]),
            Levels(reference.keys[part], reference.counts[part]),
        )
        if not theirs.keys.size:  # a group that fills its stratum has a sum of zero
            own, theirs = theirs, own
        levels = locate(theirs, own, places)
        if by_nodes and suits(theirs, own, moments):
            score_nodes(profile, levels, theirs, own, places, moments)
        else:
            score_pool(profile, s, levels, theirs, own, places)


@leaf
def _test_feature(
    sample: Sample,
    reference: int,
    by_nodes: bool,
    merging: Merging,
    profile: Profile,
    bins: Bins,
    table: Combination,
    out: Comparisons,
    column: int,
) -> None:
    starts, edges, (distinct, counts), sizes = merging.starts, merging.edges, merging.reference, merging.sizes
    edges[0] = 0
    for s in range(len(sizes)):
        cell, first = s * sample.sizes.shape[1] + reference, edges[s]
        keys, sizes[s, 1] = sample.keys[starts[cell] : starts[cell + 1]], sample.sizes[s, reference]
        edges[s + 1] = first + tabulate(keys, sizes[s, 1] - keys.size, distinct[first:], counts[first:])
    by_nodes = by_nodes and edges[1] >= LEAST_LEVELS
    if by_nodes:
        accumulate(counts[1 : edges[1]], merging.moments, profile.ranks, profile.counts)
    for row in range(out.auc.shape[1]):
        for attempt in range(2):
            _score_pair(sample, row + (row >= reference), by_nodes and not attempt, merging, profile)
            reset(bins, profile)
            compare_one(bins, profile, sizes, 0, LEGENDRE, table, out, column, row)
            if not np.isnan(out.log_pvalues[column, row]):
                break


@entry
def against_reference(
    columns: Columns, bits: Array, sizes: Array, reference: int, table: Combination, out: Comparisons
) -> None:
    longest, (strata, groups), (features, rows, degree) = (
        longest_column(columns),
        sizes.shape,
        out.components.shape,
    )
    sorter, sample = new_sorter(longest), new_sample(longest, strata, groups)
    profile, bins = new_profile(longest + 1, strata, 1, degree), new_bins(longest, strata, degree)
    by_nodes = strata == 1 and degree <= MOST_DEGREE and rows >= LEAST_GROUPS
    merging = Merging(
        np.empty(strata * groups + 1, np.int64),
        np.empty(strata + 1, np.int64),
        new_levels(longest + strata),
        new_levels(longest + 1),
        new_places(longest + 2),
        new_moments(min(longest, int(sizes[0, reference])) * by_nodes + 1),
        np.empty((strata, 2)),
    )
    for column in paced(features):
        read_column(columns, bits, column, sizes, sample, sorter)
        for s in range(1, strata):
            for i in each(sample.starts[s], sample.starts[s + 1]):
                sample.groups[i] += s * groups
        partition(sample.keys[: sample.starts[-1]], sample.groups, 1, merging.starts, sorter)
        _test_feature(sample, reference, by_nodes, merging, profile, bins, table, out, column)
