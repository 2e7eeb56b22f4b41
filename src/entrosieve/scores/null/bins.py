"""A feature's distinct values, merged into a few dozen bins: all that its null distribution needs."""

import math
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.lanes import each, highest
from ...compute.linalg import dot
from ...compute.sources import compiled, inlined, leaf
from ..profile import REUSED, Profile
from .peeling import Line, Peeling, new_peeling
from .saddlepoint import Tilt, new_tilt

MOST = 72  # bins in a stratum
WAYS = 2**15


class Bins(NamedTuple):
    """Bins of every stratum, with room for the calculations on them."""

    counts: Array
    scores: Array
    ranges: Array  # of the first score within each bin
    starts: Array  # of each stratum's bins; the last is -1 until they are made
    members: Array  # of the group under test, in each stratum
    totals: Array
    z: Array
    line: Line
    tilt: Tilt
    peeling: Peeling
    ways: Array  # for counting subsets


@compiled
def new_bins(size: int, strata: int, degree: int) -> Bins:
    bins = min(MOST * strata, size + strata) + 1
    return Bins(
        np.empty(bins),
        np.empty((degree, bins)),
        np.empty(bins),
        np.empty(strata + 1, np.int64),
        np.empty(strata),
        np.empty(strata),
        np.empty(degree),
        Line(np.empty(bins), np.empty(bins), np.empty(bins)),
        new_tilt(strata),
        new_peeling(MOST + 1),
        np.empty(WAYS),
    )


@inlined
def reset(bins: Bins, profile: Profile) -> None:
    """Start on a new feature. Its bins are made only if a test needs them."""
    if not profile.state[REUSED]:
        bins.starts[-1] = -1


@leaf
def make_bins(bins: Bins, profile: Profile) -> None:
    """Merge neighbouring values. Large ties stay alone, and bins shrink towards both ends."""
    if bins.starts[-1] >= 0:
        return
    strata = bins.totals.size
    limit, angle = (64, math.pi / 26) if strata <= 4 else (24, math.pi / 10)
    at = bins.starts[0] = 0
    for s in range(strata):
        counts = profile.counts[profile.starts[s] : profile.starts[s + 1]]
        largest = 0.0
        for i in each(counts.size):
            largest = highest(largest, counts[i])
        # A tie of over a third of the samples counts as one of them, which leaves the bins to the others.
        spared = largest - 1.0 if largest > bins.totals[s] / 3.0 else 0.0
        others, passed, first = bins.totals[s] - spared, 0.0, 0
        while first < counts.size:
            share = min(passed / others, 1.0)
            room = (
                others * angle * math.sqrt(share * (1.0 - share) + angle**2 / 16)
                if counts.size > limit
                else 0.0
            )
            if at - bins.starts[s] == MOST - 1:
                room = np.inf
            stop, count = first + 1, counts[first]
            while stop < counts.size and count + counts[stop] <= room:
                count, stop = count + counts[stop], stop + 1
            offset = profile.starts[s] + first
            for j in range(len(bins.scores)):
                bins.scores[j, at] = dot(counts[first:stop], profile.scores[j, offset:]) / count
            bins.counts[at] = count
            bins.ranges[at] = profile.scores[0, offset + stop - first - 1] - profile.scores[0, offset]
            passed += count
            if stop == first + 1 and count == largest:
                passed, spared = passed - spared, 0.0
            at, first = at + 1, stop
        bins.starts[s + 1] = at
