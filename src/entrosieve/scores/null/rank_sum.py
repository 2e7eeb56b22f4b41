"""The two-sided permutation p-value of the first score's sum: Wilcoxon's test, for any ties."""

import math

import numpy as np

from ...compute.arrays import Array
from ...compute.lanes import each, index_of, summed
from ...compute.linalg import add_scaled, set_scaled
from ...compute.sources import inlined, leaf
from ..profile import Profile
from .bins import Bins
from .peeling import STEEPEST, TOLERANCE, Line, extreme_sum, upper_tail
from .saddlepoint import signed_root
from .tails import log_choose, log_normal_tail, log_sum

COUNTABLE = 85_000  # additions, up to which every subset is counted: 10 + 10 samples


@leaf
def _table_of(totals: Array, chosen: Array) -> tuple[int, int, int, float]:
    """Return a common multiple of the strata's sizes, the sums and members to keep count of, and the work for each sum.

    Twice the mid-ranks, times that multiple, are whole numbers.
    """
    strata, common, width, work, most = chosen.size, 1, 1, 0.0, 0
    for s in range(strata):
        samples, members = int(totals[s]), int(chosen[s])
        members = min(members, samples - members) if strata == 1 else members
        if 0 < members < samples and common < COUNTABLE:
            common = samples if common == 1 else common * samples // math.gcd(common, samples)
            width, work, most = width + 2 * members, work + samples * members, max(most, members)
    return common, min(width - 1, COUNTABLE) * min(common, COUNTABLE) + 1, most, work


@inlined
def is_countable(bins: Bins) -> bool:
    _, width, most, work = _table_of(bins.totals, bins.members)
    return (
        work * width <= COUNTABLE * (1 if bins.members.size == 1 else 4)
        and width * (most + 1) <= bins.ways.size
    )


@leaf
def counted(bins: Bins, profile: Profile, observed: float) -> float:
    """Return the exact log p-value, by counting subsets."""
    strata, (common, width, most, _) = bins.members.size, _table_of(bins.totals, bins.members)
    ways, centre, reached = bins.ways, 0, 0
    ways[: width * (most + 1)] = 0.0
    ways[0] = 1.0
    for s in range(strata):
        samples, members = int(bins.totals[s]), most if strata == 1 else int(bins.members[s])
        if not 0 < members < samples:
            continue
        seen = rank = 0
        for level in range(profile.starts[s], profile.starts[s + 1]):
            rank = (2 * seen + int(profile.counts[level])) * (common // samples)
            for _ in range(int(profile.counts[level])):
                seen += 1
                for k in range(min(seen, members), max(members - samples + seen, 1) - 1, -1):
                    start = k * width + rank
                    add_scaled(
                        ways[start : start + reached + (k - 1) * rank + 1], 1.0, ways[(k - 1) * width :]
                    )
        centre, reached = centre + members * common, reached + members * rank
        set_scaled(
            ways[:width], math.exp(-log_choose(float(samples), float(members))), ways[members * width :]
        )
        ways[width : width * (members + 1)] = 0.0
    beyond = total = 0.0
    for doubled in each(width):
        total += summed(ways[doubled])
        beyond += summed(ways[doubled] * (abs(index_of(doubled) - centre) > 2 * common * abs(observed) - 0.5))
    return np.log(beyond / total)


@leaf
def _stratified_tail(bins: Bins, target: float) -> float:
    """Return log P(sum >= target) over several strata, whose largest steps stand in for a lattice."""
    high = slack = span = weights = 0.0
    for s in range(bins.members.size):
        part = slice(bins.starts[s], bins.starts[s + 1])
        counts, values, ranges = bins.line.counts[part], bins.line.values[part], bins.line.ranges[part]
        if 0.0 < bins.members[s] < bins.totals[s] and counts.size > 1:
            top, further = extreme_sum(counts, values, ranges, bins.members[s], True)
            step = 0.0
            for i in range(counts.size - 1):
                step = max(step, values[i + 1] - values[i] - 0.5 * (ranges[i] + ranges[i + 1]))
            high, slack = high + top, slack + further
            span, weights = span + step * bins.members[s], weights + bins.members[s]
    if target > high + slack + TOLERANCE:
        return -np.inf
    span /= weights
    smooth = target - 0.5 * span
    smooth = min(smooth - slack * (smooth / (high + slack)) ** 2, high)
    return log_normal_tail(
        signed_root(
            bins.line.counts, bins.line.values, bins.starts, bins.members, smooth, span, STEEPEST, bins.tilt
        )
    )


@leaf
def two_sided(bins: Bins, observed: float) -> float:
    """Return the log p-value of a sum of the first score over ``bins.members``."""
    strata, value = bins.members.size, -np.inf
    for side in range(2):
        mirrored = 0.0
        for s in range(strata):
            for i in each(bins.starts[s], bins.starts[s + 1]):
                opposite = bins.starts[s] + bins.starts[s + 1] - 1 - index_of(i)
                origin = opposite if side else i
                bins.line.counts[i], bins.line.ranges[i] = bins.counts[origin], bins.ranges[origin]
                bins.line.values[i] = -bins.scores[0, origin] if side else bins.scores[0, origin]
                mirrored += summed(abs(bins.counts[i] - bins.counts[opposite]))
        if strata == 1:
            line = Line(
                bins.line.counts[: bins.starts[1]],
                bins.line.values[: bins.starts[1]],
                bins.line.ranges[: bins.starts[1]],
            )
            tail = upper_tail(line, bins.starts, bins.members[0], abs(observed), bins.peeling, bins.tilt)
        else:
            tail = _stratified_tail(bins, abs(observed))
        if mirrored == 0.0:
            return min(tail + math.log(2.0), 0.0)
        value = log_sum(value, tail)
    return min(value, 0.0)
