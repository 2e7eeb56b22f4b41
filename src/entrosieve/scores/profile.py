"""One feature at a time: its distinct values, its scores, and their sums over each group."""

from typing import Any, NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.lanes import add_at, each, index_of, summed
from ..compute.linalg import sum_of
from ..compute.sources import compiled, inlined, leaf
from .orthonormal import centred_ranks, fill_scores
from .sorting import count_runs


class Sample(NamedTuple):
    """A feature's non-zero values as integer keys, sorted within strata, and who has a value at all."""

    keys: Array
    groups: Array
    starts: Array  # of each stratum's keys
    sizes: Array  # (strata, groups)


class Profile(NamedTuple):
    """A feature's distinct values in each stratum, with their counts and scores.

    A stratum's scores have the variance of its mid-ranks, which is van Elteren's weighting.
    """

    counts: Array
    ranks: Array  # room for one stratum's
    scores: Array  # (degree rounded up to fours, levels)
    fourths: Array  # (strata, degree): each score's sum of fourth powers
    starts: Array  # of each stratum's levels
    degrees: Array  # how many scores each stratum has
    spreads: Array  # the standard deviation of each stratum's scores
    sums: Array  # (groups, degree rounded up to fours)
    levels: Array  # of each key
    state: Array  # of UNTIED_SIZE, REUSED and OMITTED


# The last feature's size if it had no ties, else -1; whether this one has that one's scores; and by how many the
# true levels outnumber the nodes that stand in for them.
UNTIED_SIZE, REUSED, OMITTED = range(3)


@compiled
def new_sample(size: int, strata: int, groups: int) -> Sample:
    keys, labels = np.empty(size + 1, np.int64), np.empty(size + 1, np.int32)
    return Sample(keys, labels, np.empty(strata + 1, np.int64), np.empty((strata, groups)))


@compiled
def new_profile(size: int, strata: int, groups: int, degree: int) -> Profile:
    rows, levels = (degree + 3) // 4 * 4, size + strata + 1
    profile = Profile(
        np.empty(levels),
        np.empty(levels),
        np.empty((rows, levels)),
        np.empty((strata, degree)),
        np.empty(strata + 1, np.int64),
        np.empty(strata, np.int64),
        np.empty(strata),
        np.empty((groups, rows)),
        np.empty(size + 1, np.uint32),
        np.empty(3, np.int64),
    )
    profile.starts[0], profile.state[UNTIED_SIZE] = 0, -1
    return profile


@leaf
def count_levels(keys: Array, zeros: float, counts: Array, levels: Array) -> tuple[int, int]:
    """Count the distinct values, zero among them; return how many there are and which one is zero."""
    negative = 0
    for i in each(keys.size if keys.size and keys[0] < 0 else 0):
        negative += summed(keys[i] < 0)
    below = count_runs(keys[:negative], 0, counts, levels)
    counts[below] = zeros
    above = below + (zeros > 0)
    return count_runs(keys[negative:], above, counts, levels[negative:]), below if zeros > 0 else -1


@inlined
def score_levels(profile: Profile, s: int, count: int, basis: int) -> None:
    """Score the ``count`` levels of stratum s."""
    start, state = profile.starts[s], profile.state
    counts = profile.counts[start : start + count]
    untied = len(profile.degrees) == 1 and sum_of(counts) == count
    profile.starts[s + 1] = start + count
    state[REUSED], state[OMITTED] = untied and count == state[UNTIED_SIZE], 0
    state[UNTIED_SIZE] = count if untied else -1
    if not state[REUSED]:
        size = centred_ranks(counts, profile.ranks)
        profile.degrees[s], profile.spreads[s] = fill_scores(
            counts, profile.ranks, size, basis, False, profile.scores, start, profile.fourths[s]
        )


@leaf
def add_scores(profile: Profile, s: int, zero: int, groups: Array, levels: Array, sizes: Array) -> None:
    """Add up each group's scores in stratum s. ``groups`` and ``levels`` list the values that are not zero."""
    scores, sums, start = profile.scores, profile.sums, profile.starts[s]
    if s == 0:
        for g in range(len(sums)):
            for j in each(len(scores)):
                sums[g, j] = 0.0
    for j in range(0, profile.degrees[s], 4):
        a, b, c, d = scores[j, start:], scores[j + 1, start:], scores[j + 2, start:], scores[j + 3, start:]
        # Everyone starts at zero's score, so that only the other values need a visit.
        a0, b0, c0, d0 = (a[zero], b[zero], c[zero], d[zero]) if zero >= 0 else (0.0, 0.0, 0.0, 0.0)
        for g in each(sizes.size):
            _add_four(sums, index_of(g), j, sizes[g] * a0, sizes[g] * b0, sizes[g] * c0, sizes[g] * d0)
        for i in each(groups.size):
            at = levels[i]
            _add_four(sums, np.uint32(groups[i]), j, a[at] - a0, b[at] - b0, c[at] - c0, d[at] - d0)


@leaf
def score_sample(sample: Sample, basis: int, profile: Profile) -> None:
    """Fill in the scores of a sorted sample and their sums over each group."""
    for s in range(len(sample.sizes)):
        first, stop = sample.starts[s], sample.starts[s + 1]
        levels, sizes = profile.levels[first:stop], sample.sizes[s]
        zeros = sum_of(sizes) - (stop - first)
        count, zero = count_levels(
            sample.keys[first:stop], zeros, profile.counts[profile.starts[s] :], levels
        )
        score_levels(profile, s, count, basis)
        add_scores(profile, s, zero, sample.groups[first:stop], levels, sizes)


@leaf
def _add_four(sums: Array, group: Any, j: int, a: Any, b: Any, c: Any, d: Any) -> None:
    add_at(sums[:, j], group, a)
    add_at(sums[:, j + 1], group, b)
    add_at(sums[:, j + 2], group, c)
    add_at(sums[:, j + 3], group, d)
