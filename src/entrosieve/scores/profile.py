"""One feature at a time: its distinct values, its scores, and their sums over each group."""

from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.jit import compiled, leaf
from ..compute.linalg import set_scaled
from .orthonormal import fill_scores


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
    scores: Array  # (degree rounded up to fours, levels)
    starts: Array  # of each stratum's levels
    degrees: Array  # how many scores each stratum has
    spreads: Array  # the standard deviation of each stratum's scores
    sums: Array  # (groups, degree rounded up to fours)
    levels: Array  # of each key
    reuse: Array  # the size of the last feature if it had no ties, and whether this one has its scores


@compiled
def new_sample(size: int, strata: int, groups: int) -> Sample:
    keys, labels = np.empty(size + 1, np.int64), np.empty(size + 1, np.int32)
    return Sample(keys, labels, np.empty(strata + 1, np.int64), np.empty((strata, groups)))


@compiled
def new_profile(size: int, strata: int, groups: int, degree: int) -> Profile:
    rows, levels = (degree + 3) // 4 * 4, size + strata + 1
    profile = Profile(
        np.empty(levels),
        np.empty((rows, levels)),
        np.empty(strata + 1, np.int64),
        np.empty(strata, np.int64),
        np.empty(strata),
        np.empty((groups, rows)),
        np.empty(size + 1, np.uint32),
        np.empty(2, np.int64),
    )
    profile.starts[0], profile.reuse[0] = 0, -1
    return profile


@leaf
def _count_levels(keys: Array, zeros: float, counts: Array, levels: Array) -> tuple[int, int]:
    """Count the distinct values, zero among them; return how many there are and which one is zero."""
    negative = 0
    while negative < keys.size and keys[negative] < 0:
        negative += 1
    level, zero = -1, -1
    for side in range(2):
        first, stop = (0, negative) if side == 0 else (negative, keys.size)
        part, numbers, previous, before = keys[first:stop], levels[first:stop], 0, first + side * zeros
        for i in range(part.size):
            level += part[i] != previous
            previous = part[i]
            numbers[i], counts[np.uint64(level)] = level, before + i + 1
        if side == 0 and zeros > 0:
            zero = level = level + 1
            counts[level] = negative + zeros
    below = 0.0
    for i in range(level + 1):
        below, counts[i] = counts[i], counts[i] - below
    return level + 1, zero


@leaf
def score_stratum(
    profile: Profile,
    s: int,
    count: int,
    zero: int,
    groups: Array,
    levels: Array,
    sizes: Array,
    basis: int,
    degree: int,
) -> None:
    """Score the ``count`` levels of stratum s, and add up each group's scores.

    ``groups`` and ``levels`` list the values that are not zero.
    """
    scores, sums, start = profile.scores, profile.sums, profile.starts[s]
    if s == 0:
        for g in range(len(sums)):
            for j in range(len(scores)):
                sums[g, j] = 0.0
    counts, untied = profile.counts[start : start + count], len(profile.degrees) == 1
    for i in range(count):
        untied &= counts[i] == 1.0
    profile.starts[s + 1] = start + count
    profile.reuse[1] = untied and count == profile.reuse[0]
    profile.reuse[0] = count if untied else -1
    if not profile.reuse[1]:
        profile.degrees[s], profile.spreads[s] = fill_scores(counts, basis, degree, scores, start)
        for j in range(profile.degrees[s]):
            set_scaled(scores[j, start : start + count], profile.spreads[s], scores[j, start:])
    for j in range(0, profile.degrees[s], 4):
        a, b, c, d = scores[j, start:], scores[j + 1, start:], scores[j + 2, start:], scores[j + 3, start:]
        # Everyone starts at zero's score, so that only the other values need a visit.
        a0, b0, c0, d0 = (a[zero], b[zero], c[zero], d[zero]) if zero >= 0 else (0.0, 0.0, 0.0, 0.0)
        for g in range(sizes.size):
            _add_four(sums[g, j:], sizes[g] * a0, sizes[g] * b0, sizes[g] * c0, sizes[g] * d0)
        for i in range(groups.size):
            at = levels[i]
            _add_four(sums[np.uint32(groups[i]), j:], a[at] - a0, b[at] - b0, c[at] - c0, d[at] - d0)


@leaf
def score_sample(sample: Sample, basis: int, degree: int, profile: Profile) -> None:
    """Fill in the scores of a sorted sample and their sums over each group."""
    for s in range(len(sample.sizes)):
        first, stop = sample.starts[s], sample.starts[s + 1]
        levels, sizes, zeros = profile.levels[first:stop], sample.sizes[s], float(first - stop)
        for g in range(sizes.size):
            zeros += sizes[g]
        count, zero = _count_levels(
            sample.keys[first:stop], zeros, profile.counts[profile.starts[s] :], levels
        )
        score_stratum(profile, s, count, zero, sample.groups[first:stop], levels, sizes, basis, degree)


@leaf
def _add_four(row: Array, a: float, b: float, c: float, d: float) -> None:
    row[0] += a
    row[1] += b
    row[2] += c
    row[3] += d
