"""The two-sided permutation p-value of the first score's sum: Wilcoxon's test, for any ties."""

import math

import numpy as np

from ...compute.arrays import Array
from ...compute.lanes import each, index_of, summed
from ...compute.linalg import add_scaled, set_scaled
from ...compute.sources import leaf
from ..profile import Profile
from .bins import DEPTH, NODES, Bins
from .saddlepoint import signed_root
from .tails import log_choose, log_normal_tail, log_sum

COUNTABLE = 85_000  # additions, up to which every subset is counted: 10 + 10 samples
COARSE = 0.18  # a jump in the sum, in standard deviations, that a smooth tail would miss
NEGLIGIBLE = 0.01
STEEPEST = 3000.0
TOLERANCE = 1e-10


@leaf
def counted(bins: Bins, profile: Profile, observed: float) -> float:
    """Return the exact log p-value by counting subsets, or infinity where there are too many.

    Twice the mid-ranks, times a common multiple of the strata's sizes, are whole numbers.
    """
    strata, common, width, work, most = bins.members.size, 1, 1, 0.0, 0
    for s in range(strata):
        samples, members = int(bins.totals[s]), int(bins.members[s])
        members = min(members, samples - members) if strata == 1 else members
        if 0 < members < samples and common < COUNTABLE:
            common = common * samples // math.gcd(common, samples)
            width, work, most = width + 2 * members, work + samples * members, max(most, members)
    width = min(width - 1, COUNTABLE) * min(common, COUNTABLE) + 1
    if work * width > COUNTABLE * (1 if strata == 1 else 4) or width * (most + 1) > bins.ways.size:
        return np.inf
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
def _extreme(
    counts: Array, values: Array, ranges: Array, members: float, downwards: bool
) -> tuple[float, float]:
    """Return the sum of the highest or lowest members, and how much further it goes without the binning."""
    total = 0.0
    for step in range(counts.size):
        i = counts.size - 1 - step if downwards else step
        if members <= counts[i]:
            return total + members * values[i], ranges[i] * members * (counts[i] - members) / max(
                2 * counts[i] - 2, 1.0
            ) * 1.5
        total, members = total + counts[i] * values[i], members - counts[i]
    return total, 0.0


@leaf
def _describe(counts: Array, values: Array, ranges: Array, moments: Array) -> None:
    """Fill in the size, mean and variance, the largest bin and its gap to the next, and the finest step."""
    size = first = second = 0.0
    largest, previous, span, gap = 0, -1, np.inf, np.inf
    for i in range(counts.size):
        size, first = size + counts[i], first + counts[i] * values[i]
        largest = (
            i if counts[i] * (ranges[i] == 0.0) > counts[largest] * (ranges[largest] == 0.0) else largest
        )
    mean = first / size
    for i in range(counts.size):
        if counts[i] > 0.0:
            second += counts[i] * (values[i] - mean) ** 2
            if 0.0 < ranges[i] < span * (counts[i] - 1.0):
                span = ranges[i] / (counts[i] - 1.0)
            if previous >= 0:
                span = min(span, values[i] - values[previous])
                if largest in (i, previous):
                    gap = min(gap, values[i] - values[previous] - 0.5 * (ranges[i] + ranges[previous]))
            previous = i
    moments[0], moments[1], moments[2], moments[3] = size, mean, second / size, largest
    moments[4] = gap if ranges[largest] == 0.0 and counts[largest] > 0.0 else 0.0
    moments[5] = span if span < np.inf else 0.0


@leaf
def _upper_tail(bins: Bins, target: float) -> float:
    """Return log P(sum >= target) in one stratum.

    Where a tie makes the sum jump, condition on how many of it are drawn, which is hypergeometric, and
    go on with the rest. What is smooth enough goes to the saddlepoint.
    """
    size = bins.starts[1]
    values, ranges, nodes = bins.lines[1, :size], bins.lines[2, :size], bins.nodes
    for i in each(size):
        bins.remainders[0, i] = bins.lines[0, i]
    _describe(bins.remainders[0, :size], values, ranges, bins.moments[0])
    nodes[0, 0], nodes[0, 1], nodes[0, 2], nodes[0, 3] = 0.0, bins.members[0], target, 1.0
    waiting, described, total, guess, visits = 1, 1, 0.0, 0.0, 0
    while waiting:
        waiting -= 1
        depth, members, wanted, weight = (
            int(nodes[waiting, 0]),
            nodes[waiting, 1],
            nodes[waiting, 2],
            nodes[waiting, 3],
        )
        counts = bins.remainders[depth, :size]
        samples, mean, variance, largest, gap, span = bins.moments[depth]
        high, slack = _extreme(counts, values, ranges, members, True)
        if wanted > high + slack + TOLERANCE:
            continue
        if wanted <= _extreme(counts, values, ranges, members, False)[0] + TOLERANCE:
            total += weight
            continue
        deviation = np.sqrt(variance * members * (samples - members) / (samples - 1.0))
        room = high + slack - members * mean
        smooth = wanted - 0.5 * span
        smooth = min(smooth - slack * max((smooth - members * mean) / room, 0.0) ** 2, high)
        z, block = (smooth - members * mean) / deviation, int(largest)
        centre = (
            counts[block] / samples * (members + max(z, 0.0) * deviation * (values[block] - mean) / variance)
        )
        matters = weight > NEGLIGIBLE * max(total, 0.1 * guess)
        coarse = gap > COARSE * deviation
        if (matters and z > (2.5 if coarse and depth == 0 else 1.0)) or (depth == 0 and not coarse):
            z = signed_root(
                counts, values, bins.starts, nodes[waiting, 1:2], smooth, span, STEEPEST, bins.tilts
            )
            centre = counts[block] / (1.0 + np.exp(-bins.tilts[0, 0] - bins.tilts[4, 0] * values[block]))
            visits += 1
        peel = matters and coarse and depth < DEPTH - 1 and abs(z) < 11.0 and visits < 60
        if peel and described == depth + 1:
            set_scaled(bins.remainders[described, :size], 1.0, counts)
            bins.remainders[described, block] = 0.0
            _describe(bins.remainders[described, :size], values, ranges, bins.moments[described])
            described += 1
        tied, rest = counts[block], samples - counts[block]
        scatter = np.sqrt(members * (samples - members) * tied * rest / (samples**2 * (samples - 1.0)))
        if peel and gap < 0.5 * deviation:  # the jumps may still be blurred by the other values
            jump = abs(values[block] - bins.moments[depth + 1, 1])
            peel = deviation**2 - (jump * scatter) ** 2 < (0.6 * jump) ** 2
        reach = 2.0 + 3.5 * max(
            scatter, math.sqrt(max(min(centre, members - centre, tied - centre), 0.0)) * 0.7
        )
        first, last = (
            max(math.ceil(centre - reach), members - rest, 0.0),
            min(math.floor(centre + reach), members, tied),
        )
        if not peel or waiting + last - first + 1 >= NODES:
            if depth == 0:
                if visits == 0 and z > 1.0:
                    z = signed_root(
                        counts, values, bins.starts, nodes[0, 1:2], smooth, span, STEEPEST, bins.tilts
                    )
                return log_normal_tail(z)
            total += weight * math.exp(log_normal_tail(z))
            continue
        if depth == 0:
            guess = math.exp(log_normal_tail(z))
        weight *= math.exp(
            log_choose(tied, first) + log_choose(rest, members - first) - log_choose(samples, members)
        )
        for k in range(int(first), int(last) + 1):
            nodes[waiting, 0], nodes[waiting, 1] = depth + 1, members - k
            nodes[waiting, 2], nodes[waiting, 3] = wanted - k * values[block], weight
            weight *= (tied - k) * (members - k) / ((k + 1.0) * (rest - members + k + 1.0))
            waiting += 1
    return np.log(total)


@leaf
def _stratified_tail(bins: Bins, target: float) -> float:
    """Return log P(sum >= target) over several strata, whose largest steps stand in for a lattice."""
    high = slack = span = weights = 0.0
    for s in range(bins.members.size):
        part = slice(bins.starts[s], bins.starts[s + 1])
        counts, values, ranges = bins.lines[0, part], bins.lines[1, part], bins.lines[2, part]
        if 0.0 < bins.members[s] < bins.totals[s] and counts.size > 1:
            top, further = _extreme(counts, values, ranges, bins.members[s], True)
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
            bins.lines[0], bins.lines[1], bins.starts, bins.members, smooth, span, STEEPEST, bins.tilts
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
                bins.lines[0, i], bins.lines[2, i] = bins.counts[origin], bins.ranges[origin]
                bins.lines[1, i] = -bins.scores[0, origin] if side else bins.scores[0, origin]
                mirrored += summed(abs(bins.counts[i] - bins.counts[opposite]))
        tail = _upper_tail(bins, abs(observed)) if strata == 1 else _stratified_tail(bins, abs(observed))
        if mirrored == 0.0:
            return min(tail + math.log(2.0), 0.0)
        value = log_sum(value, tail)
    return min(value, 0.0)
