"""The exact null of a rare feature in several groups.

When nearly all values are zero the others have nearly the same rank, so Kruskal and Wallis' statistic is
Pearson's on how many of them each group has.
"""

import math

import numpy as np

from ...compute.arrays import Array
from ...compute.linalg import add_scaled, sum_of
from ...compute.sources import leaf

MOST_PRESENT, MOST_SHARE, MOST_GROUPS = 100, 0.15, 32
CELLS = 128  # into which the observed statistic is divided


@leaf
def is_rare(counts: Array, present: int, samples: float, groups: int) -> bool:
    zeros_at_an_end = max(counts[0], counts[-1]) == samples - present
    return zeros_at_an_end and present <= min(MOST_PRESENT, MOST_SHARE * samples) and groups <= MOST_GROUPS


@leaf
def presence_tail(members: Array, sizes: Array, samples: float, work: Array) -> float:
    """Return the log p-value, given the group of each value that is not zero.

    Goes through the groups, keeping the probability of each pair of values used and statistic so far.
    """
    present, width = members.size, CELLS + MOST_GROUPS
    rate, observed, found = present / samples, 1e-12, work[-sizes.size :]
    found[:] = 0.0
    for i in range(present):
        found[members[i]] += 1.0
    for g in range(sizes.size):
        observed += (found[g] - sizes[g] * rate) ** 2 / max(sizes[g] * rate, 1e-300)
    limit = 0
    for g in range(sizes.size):
        limit += int(
            (found[g] - sizes[g] * rate) ** 2 / max(sizes[g] * rate, 1e-300) * CELLS / observed + 0.5
        )
    old, new = work[: (present + 1) * width], work[(present + 1) * width : 2 * (present + 1) * width]
    old[:] = 0.0
    old[0] = 1.0
    for g in range(sizes.size):
        new[:] = 0.0
        ways, expected = 1.0, max(sizes[g] * rate, 1e-300)
        for k in range(int(min(present, sizes[g])) + 1):
            step = int(min((k - expected) ** 2 / expected * CELLS / observed + 0.5, limit))
            for used in range(present - k if g == sizes.size - 1 else 0, present - k + 1 if g else 1):
                source, target = old[used * width :], new[(used + k) * width :]
                add_scaled(target[step:limit], ways, source)
                target[limit] += ways * sum_of(source[limit - step : limit + 1])
            ways *= (sizes[g] - k) / (k + 1.0) * rate
        old, new = new, old
    total = sum_of(old[present * width : present * width + limit + 1])
    return math.log(old[present * width + limit] / total) if old[present * width + limit] > 0.0 else np.inf
