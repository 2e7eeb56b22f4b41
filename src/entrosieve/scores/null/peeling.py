"""The tail of a sum of scores that ties make jump.

The largest tie is peeled off by conditioning on how many of it are drawn, which is hypergeometric. That goes on with
the rest until the sum is smooth enough for the saddlepoint.
"""

import math
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.linalg import set_scaled
from ...compute.sources import compiled, leaf
from .saddlepoint import Tilt, signed_root
from .tails import log_choose, log_normal_tail

DEPTH, CASES, MOST_SADDLEPOINTS = 10, 600, 60
COARSE = 0.18  # a jump in the sum, in standard deviations, that a smooth tail would miss
NEGLIGIBLE = 0.01
STEEPEST = 3000.0
TOLERANCE = 1e-10


class Line(NamedTuple):
    """Bins in rising order along one direction, with the range of the values within each."""

    counts: Array
    values: Array
    ranges: Array


class Layers(NamedTuple):
    """What is left after each number of peelings."""

    counts: Array
    size: Array
    mean: Array
    variance: Array
    tie: Array  # the largest
    gap: Array  # from that to its nearest neighbour
    span: Array  # the finest step


class Cases(NamedTuple):
    """A stack of the questions still open: with this weight, do so many members of this layer reach this sum?"""

    depth: Array
    members: Array
    wanted: Array
    weight: Array


class Peeling(NamedTuple):
    layers: Layers
    cases: Cases


@compiled
def new_peeling(bins: int) -> Peeling:
    a, b = np.empty((5, DEPTH)), np.empty((3, CASES))
    layers = Layers(np.empty((DEPTH, bins)), a[0], a[1], a[2], np.empty(DEPTH, np.int64), a[3], a[4])
    return Peeling(layers, Cases(np.empty(CASES, np.int64), b[0], b[1], b[2]))


@leaf
def extreme_sum(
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
def _make_layer(line: Line, layers: Layers, depth: int) -> None:
    counts, values, ranges = layers.counts[depth, : line.counts.size], line.values, line.ranges
    set_scaled(counts, 1.0, layers.counts[depth - 1] if depth else line.counts)
    if depth:
        counts[layers.tie[depth - 1]] = 0.0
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
    layers.size[depth] = size
    layers.mean[depth] = mean
    layers.variance[depth] = second / size
    layers.tie[depth] = largest
    layers.gap[depth] = gap if ranges[largest] == 0.0 and counts[largest] > 0.0 else 0.0
    layers.span[depth] = span if span < np.inf else 0.0


@leaf
def _scatter(layers: Layers, depth: int, members: float) -> float:
    """Return the standard deviation of how many of the tie are drawn."""
    size, tied = layers.size[depth], layers.counts[depth, layers.tie[depth]]
    return np.sqrt(members * (size - members) * tied * (size - tied) / (size**2 * (size - 1.0)))


@leaf
def _is_blurred(line: Line, layers: Layers, depth: int, members: float, deviation: float) -> bool:
    """Say whether the other values smooth over the tie's jumps."""
    jump = abs(line.values[layers.tie[depth]] - layers.mean[depth + 1])
    return (
        layers.gap[depth] < 0.5 * deviation
        and not deviation**2 - (jump * _scatter(layers, depth, members)) ** 2 < (0.6 * jump) ** 2
    )


@leaf
def _split(line: Line, peeling: Peeling, at: int, centre: float) -> int:
    """Replace a case by one for each likely count of its tie. Return the cases then open, or -1 if there is no room."""
    layers, cases = peeling
    depth, members, wanted, weight = cases.depth[at], cases.members[at], cases.wanted[at], cases.weight[at]
    tied, size = layers.counts[depth, layers.tie[depth]], layers.size[depth]
    rest, nearest_end = size - tied, max(min(centre, members - centre, tied - centre), 0.0)
    reach = 2.0 + 3.5 * max(_scatter(layers, depth, members), math.sqrt(nearest_end) * 0.7)
    first = max(np.ceil(centre - reach), members - rest, 0.0)
    last = min(np.floor(centre + reach), members, tied)
    if at + last - first + 1 >= CASES:
        return -1
    weight *= math.exp(
        log_choose(tied, first) + log_choose(rest, members - first) - log_choose(size, members)
    )
    for k in range(int(first), int(last) + 1):
        cases.depth[at], cases.members[at], cases.weight[at] = depth + 1, members - k, weight
        cases.wanted[at] = wanted - k * line.values[layers.tie[depth]]
        weight *= (tied - k) * (members - k) / ((k + 1.0) * (rest - members + k + 1.0))
        at += 1
    return at


@leaf
def upper_tail(line: Line, starts: Array, drawn: float, target: float, peeling: Peeling, tilt: Tilt) -> float:
    """Return log P(sum >= target) in one stratum."""
    (layers, cases), values = peeling, line.values
    _make_layer(line, layers, 0)
    cases.depth[0], cases.members[0], cases.wanted[0], cases.weight[0] = 0, drawn, target, 1.0
    waiting, made, total, guess, saddlepoints = 1, 1, 0.0, 0.0, 0
    while waiting:
        at = waiting = waiting - 1
        depth = cases.depth[at]
        members = cases.members[at]
        wanted = cases.wanted[at]
        weight = cases.weight[at]
        counts = layers.counts[depth, : values.size]
        size = layers.size[depth]
        mean = layers.mean[depth]
        tie = layers.tie[depth]
        span = layers.span[depth]
        high, slack = extreme_sum(counts, values, line.ranges, members, True)
        if wanted > high + slack + TOLERANCE:
            continue
        if wanted <= extreme_sum(counts, values, line.ranges, members, False)[0] + TOLERANCE:
            total += weight
            continue
        deviation = np.sqrt(layers.variance[depth] * members * (size - members) / (size - 1.0))
        smooth = wanted - 0.5 * span
        smooth = min(
            smooth - slack * max((smooth - members * mean) / (high + slack - members * mean), 0.0) ** 2, high
        )
        z = (smooth - members * mean) / deviation
        centre = (
            counts[tie]
            / size
            * (members + max(z, 0.0) * deviation * (values[tie] - mean) / layers.variance[depth])
        )
        matters = weight > NEGLIGIBLE * max(total, 0.1 * guess)
        coarse = layers.gap[depth] > COARSE * deviation
        if (matters and z > (2.5 if coarse and depth == 0 else 1.0)) or (depth == 0 and not coarse):
            z = signed_root(counts, values, starts, cases.members[at : at + 1], smooth, span, STEEPEST, tilt)
            centre = counts[tie] / (1.0 + np.exp(-tilt.intercepts[0] - tilt.slope[0] * values[tie]))
            saddlepoints += 1
        if matters and coarse and depth < DEPTH - 1 and abs(z) < 11.0 and saddlepoints < MOST_SADDLEPOINTS:
            if made == depth + 1:
                _make_layer(line, layers, made)
                made += 1
            opened = (
                -1
                if _is_blurred(line, layers, depth, members, deviation)
                else _split(line, peeling, at, centre)
            )
            if opened >= 0:
                waiting, guess = opened, guess if depth else math.exp(log_normal_tail(z))
                continue
        if depth == 0:
            if saddlepoints == 0 and z > 1.0:
                z = signed_root(counts, values, starts, cases.members[:1], smooth, span, STEEPEST, tilt)
            return log_normal_tail(z)
        total += weight * math.exp(log_normal_tail(z))
    return np.log(total)
