"""Score sums, standardised by their variance under permutation within strata."""

import numpy as np

from ..compute.arrays import Array
from ..compute.jit import leaf
from ..compute.linalg import dot
from .profile import Profile


@leaf
def stratum_sizes(sizes: Array, totals: Array) -> float:
    """Fill in the samples of each stratum; return their number less one a stratum."""
    freedom = 0.0
    for s in range(len(sizes)):
        totals[s] = 0.0
        for g in range(sizes.shape[1]):
            totals[s] += sizes[s, g]
        freedom += max(totals[s] - 1.0, 0.0)
    return freedom


@leaf
def covariance(profile: Profile, sizes: Array, totals: Array, j: int, g: int, h: int) -> float:
    """Return the covariance between the sums of score j over two groups."""
    value = 0.0
    for s in range(len(sizes)):
        if j < profile.degrees[s]:
            pairs = sizes[s, g] * ((totals[s] if g == h else 0.0) - sizes[s, h])
            value += profile.spreads[s] ** 2 * pairs / (totals[s] - 1.0)
    return value


@leaf
def between_groups(profile: Profile, sizes: Array, totals: Array, j: int, work: Array) -> tuple[float, int]:
    """Return score j's quadratic form over all groups, and its rank. The first is Kruskal and Wallis'."""
    groups = sizes.shape[1]
    value, rank = 0.0, 0
    if len(sizes) == 1:
        for g in range(groups if j < profile.degrees[0] else 0):
            if sizes[0, g] > 0:
                value += (profile.sums[g, j] / profile.spreads[0]) ** 2 / sizes[0, g]
                rank += 1
        return value * (1.0 - 1.0 / max(totals[0], 1.0)), max(rank - 1, 0)
    # A Cholesky factorisation that passes over the groups which the others determine.
    solved = work[groups]
    for g in range(groups):
        row = work[g]
        for h in range(g):
            entry = covariance(profile, sizes, totals, j, g, h) - dot(row[:h], work[h])
            row[h] = entry / work[h, h] if work[h, h] > 0.0 else 0.0
        variance = covariance(profile, sizes, totals, j, g, g)
        pivot = variance - dot(row[:g], row)
        row[g] = solved[g] = 0.0
        if pivot > 1e-9 * variance:
            row[g] = np.sqrt(pivot)
            solved[g] = (profile.sums[g, j] - dot(row[:g], solved)) / row[g]
            value += solved[g] ** 2
            rank += 1
    return value, rank
