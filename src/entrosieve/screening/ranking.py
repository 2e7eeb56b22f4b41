"""One feature at a time: its values in order, its scores, and their sums over each group."""

from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.jit import compiled, leaf
from ..compute.linalg import set_scaled
from ..scores.orthonormal import fill_scores
from ..scores.sorting import Sorter, sort_labelled
from .columns import Columns

MAGNITUDE = 2**63 - 1
INFINITY = 0x7FF << 52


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
def partition(keys: Array, cells: Array, width: int, starts: Array, sorter: Sorter) -> None:
    """Bring the keys of each ``cells // width`` together, in order, and keep ``cells % width``."""
    for k in range(starts.size):
        starts[k] = 0
    for i in range(keys.size):
        sorter.spare[i], sorter.spare_labels[i] = keys[i], cells[i]
        starts[np.uint32(cells[i]) // np.uint32(width)] += 1
    for k in range(1, starts.size):
        starts[k] += starts[k - 1]
    for i in range(keys.size - 1, -1, -1):
        part = np.uint32(sorter.spare_labels[i]) // np.uint32(width)
        starts[part] -= 1
        keys[starts[part]], cells[starts[part]] = sorter.spare[i], sorter.spare_labels[i] - part * width


@leaf
def read_column(
    columns: Columns, bits: Array, column: int, sizes: Array, sample: Sample, sorter: Sorter
) -> None:
    """Sort one column into ``sample``. ``bits`` is the values' memory as integers. NaN is left out."""
    first, stop = columns.starts[column], columns.starts[column + 1]
    values, cells = bits[first:stop], columns.cells if columns.dense else columns.cells[first:stop]
    strata, groups = sizes.shape
    for s in range(strata):
        set_scaled(sample.sizes[s], 1.0, sizes[s])
    keys, labels = sample.keys, sample.groups
    count, least = np.uint64(0), MAGNITUDE
    for i in range(values.size):
        size = values[i] & MAGNITUDE
        if size > INFINITY and cells[i] >= 0:
            sample.sizes[cells[i] // groups, cells[i] % groups] -= 1.0
        keys[count], labels[count] = values[i], cells[i]
        count += np.uint64((size != 0) & (size <= INFINITY) & (cells[i] >= 0))
    keys, labels = keys[:count], labels[:count]
    for i in range(keys.size):
        least = min(least, keys[i] & MAGNITUDE)
    # A float's bits order its size. Closing the gap around zero keeps the keys' range short.
    for i in range(keys.size):
        size = (keys[i] & MAGNITUDE) - least + 1
        keys[i] = size if keys[i] > 0 else -size
    sort_labelled(keys, labels, sorter)
    sample.starts[0], sample.starts[1] = 0, keys.size
    if strata > 1:
        partition(keys, labels, groups, sample.starts, sorter)


@leaf
def _count_levels(keys: Array, zeros: float, counts: Array, levels: Array) -> tuple[int, int]:
    """Count the distinct values, zero among them; return how many there are and which one is zero."""
    negative = 0
    while negative < keys.size and keys[negative] < 0:
        negative += 1
    level, zero = np.int64(-1), -1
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
