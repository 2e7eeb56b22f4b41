"""Score sums, standardised by their variance under permutation within strata."""

from ..compute.arrays import Array
from ..compute.linalg import sum_of
from ..compute.sources import leaf
from .profile import Profile


@leaf
def stratum_sizes(sizes: Array, totals: Array) -> float:
    """Fill in the samples of each stratum; return their number less one a stratum."""
    freedom = 0.0
    for s in range(len(sizes)):
        totals[s] = sum_of(sizes[s])
        freedom += max(totals[s] - 1.0, 0.0)
    return freedom


@leaf
def variance_of(profile: Profile, sizes: Array, totals: Array, j: int, group: int) -> float:
    """Return the variance of the sum of score j over a group."""
    value = 0.0
    for s in range(len(sizes)):
        if j < profile.degrees[s]:
            value += (
                profile.spreads[s] ** 2
                * (sizes[s, group] * (totals[s] - sizes[s, group]))
                / (totals[s] - 1.0)
            )
    return value
