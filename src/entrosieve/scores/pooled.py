"""The scores of a group pooled with a reference, which is ranked once for all the groups."""

from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.lanes import at_least, at_most, each, final, running, sum_of_products
from ..compute.sources import compiled, inlined, interpreted_as, leaf
from .orthonormal import LEGENDRE
from .profile import Profile, score_levels


class Levels(NamedTuple):
    """Distinct keys in rising order, and how often each occurs."""

    keys: Array
    counts: Array


class Places(NamedTuple):
    """For each of a group's levels: the reference's levels below it, whether the next is the same, and its place in the pool."""

    below: Array
    shared: Array
    pooled: Array
    is_reference: Array  # for each level of the pool


@compiled
def new_levels(size: int) -> Levels:
    return Levels(np.empty(size, np.int64), np.empty(size))


@compiled
def new_places(size: int) -> Places:
    return Places(
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.empty(size, np.uint64),
        np.empty(size, np.int64),
    )


def _by_unique(keys: Array, zeros: float, distinct: Array, counts: Array) -> int:
    found, often = np.unique(np.append(keys, np.zeros(int(zeros > 0), int)), return_counts=True)
    distinct[: found.size], counts[: found.size] = found, np.where(found == 0, zeros, often)
    return found.size


@interpreted_as(_by_unique)
@inlined
def tabulate(keys: Array, zeros: float, distinct: Array, counts: Array) -> int:
    """List sorted keys and so many zeros as levels, and return how many there are."""
    size, last, run, waiting = 0, 0, 0.0, zeros > 0.0
    for i in range(keys.size):
        if waiting and keys[i] > 0:
            distinct[size], counts[size], size, waiting = 0, zeros, size + 1, False
        is_new = keys[i] != last
        size, last, run = size + is_new, keys[i], 1.0 + run * (not is_new)
        distinct[np.uint64(size - 1)], counts[np.uint64(size - 1)] = last, run
    if waiting:
        distinct[size], counts[size] = 0, zeros
    return size + waiting


@interpreted_as(lambda ordered, keys, out: np.copyto(out[: keys.size], np.searchsorted(ordered, keys)))
@inlined
def _search(ordered: Array, keys: Array, out: Array) -> None:
    """Count the entries below each key. All the searches halve together, so none waits for its own last load."""
    for j in range(keys.size):
        out[j] = 0
    span = ordered.size
    while span > 0:
        half = (span + 1) >> 1
        for j in range(keys.size):
            out[j] += half * (ordered[np.uint64(out[j] + half - 1)] < keys[j])
        span -= half


@inlined
def locate(reference: Levels, group: Levels, places: Places) -> int:
    """Place the group's levels among the reference's, and return how many levels the pool has."""
    _search(reference.keys, group.keys, places.below)
    added, last = 0, reference.keys.size - 1
    for j in each(group.keys.size):
        is_shared = reference.keys[np.uint64(at_most(places.below[j], last))] == group.keys[j]
        added = running(added, ~is_shared)
        places.shared[j], places.pooled[j] = is_shared, places.below[j] + added - ~is_shared
    return reference.keys.size + final(added)


@leaf
def sum_scores(profile: Profile, s: int, counts: Array, levels: Array) -> None:
    """Add the group's scores in stratum s, which it has ``counts`` times at these levels, to the first of the sums."""
    for j in range(len(profile.scores)):
        scores, total = profile.scores[j, profile.starts[s] :], profile.sums[0, j] if s else 0.0
        for i in each(counts.size):
            total += sum_of_products(counts[i], scores[levels[i]])
        profile.sums[0, j] = total


@inlined
def score_pool(profile: Profile, s: int, size: int, reference: Levels, group: Levels, places: Places) -> None:
    """Score the ``size`` levels of stratum s, and add up the group's scores."""
    counts, is_reference, taken = profile.counts[profile.starts[s] :], places.is_reference, -1
    for i in each(size):
        is_reference[i] = 1
    for j in each(group.keys.size):
        is_reference[places.pooled[j]] = places.shared[j]
    for i in each(size):
        taken = running(taken, is_reference[i])
        counts[i] = is_reference[i] * reference.counts[np.uint64(at_least(taken, 0))]
    for j in each(group.keys.size):
        counts[places.pooled[j]] += group.counts[j]
    score_levels(profile, s, size, LEGENDRE)
    sum_scores(profile, s, group.counts, places.pooled)
