"""The adaptive test of one sample against the values that it was pooled with."""

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry
from ...compute.linalg import set_scaled, sum_of
from ..orthonormal import LEGENDRE
from ..profile import add_scores, new_profile, score_levels
from ..statistics import stratum_sizes
from .adaptive import one_against_rest
from .bins import new_bins, reset
from .combination import Combination


@entry
def pooled_test(counts: Array, levels: Array, table: Combination, z: Array) -> float:
    """Return the log p-value of a sample at these ``levels`` of a pool with these ``counts``, and fill in its z."""
    profile, bins = new_profile(counts.size, 1, 2, z.size), new_bins(counts.size, 1, z.size)
    sizes, groups = np.empty((1, 2)), np.empty(levels.size, np.int32)
    groups[:] = 0
    sizes[0, 0], sizes[0, 1] = levels.size, sum_of(counts) - levels.size
    set_scaled(profile.counts[: counts.size], 1.0, counts)
    score_levels(profile, 0, counts.size, LEGENDRE)
    add_scores(profile, 0, -1, groups, levels, sizes[0])
    reset(bins, profile)
    value = one_against_rest(bins, profile, sizes, 0, stratum_sizes(sizes, bins.totals), LEGENDRE, table)
    set_scaled(z, 1.0, bins.z)
    return value
