"""The tail of a sum of scores over a random subset, by Skovgaard's double saddlepoint.

The tilted distribution is the maximum-entropy one that has the observed sum, so the signed root below is
that of a likelihood ratio, which stays close to normal where the sum itself is far from it.
"""

import math
from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.lanes import at_least, at_most, each, highest, sum_of_products, summed
from ...compute.sources import compiled, leaf


class Tilt(NamedTuple):
    """A value is drawn with the logit ``intercepts[stratum] + slope[0] * value``. The rest is room to find those."""

    intercepts: Array
    slope: Array
    moves: Array
    curvatures: Array
    means: Array
    shortfalls: Array


@compiled
def new_tilt(strata: int) -> Tilt:
    return Tilt(
        np.empty(strata), np.empty(1), np.empty(strata), np.empty(strata), np.empty(strata), np.empty(strata)
    )


@leaf
def signed_root(
    counts: Array,
    values: Array,
    starts: Array,
    members: Array,
    target: float,
    span: float,
    steepest: float,
    tilt: Tilt,
) -> float:
    """Return r* such that ``P(sum >= target)`` is the normal tail beyond it.

    ``members[s]`` are drawn from stratum s, whose bins begin at ``starts[s]``; ``span`` is the sum's
    lattice. The tilt of the logits stops at ``steepest`` a standard deviation.
    """
    intercepts, _, moves, curvatures, means, shortfalls = tilt
    entropy = log_spread = slope = move = promise = variance = reach = 0.0
    for s in range(members.size):
        total = 0.0
        for i in each(starts[s], starts[s + 1]):
            total += summed(counts[i])
            reach = highest(reach, abs(values[i]) * (counts[i] > 0))
        share = members[s] / max(total, 1.0)
        intercepts[s], moves[s] = np.log(share / (1.0 - share)), 0.0
        if 0.0 < share < 1.0:
            entropy -= members[s] * math.log(share) + (total - members[s]) * math.log1p(-share)
            log_spread += math.log(total * share * (1.0 - share))
    z = 0.0
    for iteration in range(100):
        miss, variance, along, promised = target, 0.0, 0.0, 0.0
        for s in range(members.size):
            drawn = first = second = weight = 0.0
            for i in each(starts[s], starts[s + 1] if abs(intercepts[s]) < np.inf else 0):
                value = values[i]
                odds_against = np.exp(at_most(-intercepts[s] - slope * value, 700.0))
                chance = 1.0 / (1.0 + odds_against)
                taken = counts[i] * chance
                spread = taken * chance * odds_against
                drawn += summed(taken)
                miss -= sum_of_products(taken, value)
                weight += summed(spread)
                first += sum_of_products(spread, value)
                second += sum_of_products(spread * value, value)
            if abs(intercepts[s]) < np.inf:
                curvatures[s], means[s] = weight + 1e-12, first / (weight + 1e-12)
                shortfalls[s] = members[s] - drawn
                variance += second - first * means[s]
                along += shortfalls[s] * moves[s]
                promised += shortfalls[s] ** 2 / curvatures[s]
        if along + miss * move < -0.8 * promise:  # the step overshot the minimum: take half of it back
            for s in range(members.size):
                moves[s] *= 0.5
                intercepts[s] -= moves[s]
            move, promise = 0.5 * move, 0.5 * promise
            slope -= move
            continue
        for s in range(members.size):
            miss -= shortfalls[s] * means[s] if abs(intercepts[s]) < np.inf else 0.0
        if not variance > 1e-13 * reach**2:
            break
        move = miss / variance
        promise = promised + miss * move
        if iteration == 0:
            z = miss / math.sqrt(variance)
            if abs(z) < 0.05:
                tilt.slope[0] = 0.0
                return z
        if abs(slope) * reach > steepest and move * slope > 0.0:
            move, promise = 0.0, promised
        if promise < 1e-4 * min(z * z, 10.0):
            break
        longest = abs(move) * reach
        for s in range(members.size):
            moves[s] = shortfalls[s] / curvatures[s] - move * means[s] if abs(intercepts[s]) < np.inf else 0.0
            longest = max(longest, 0.5 * abs(moves[s]))
        length = min(1.0, (3.0 + abs(slope) * reach) / np.float64(longest))
        for s in range(members.size):
            moves[s] *= length
            intercepts[s] += moves[s]
        move, promise = move * length, promise * length
        slope += move

    square, log_ratio = 2.0 * (entropy + slope * target) + min(promise, 1e-3), -log_spread
    for s in range(members.size):
        if abs(intercepts[s]) < np.inf:
            square += 2.0 * intercepts[s] * members[s]
            log_ratio += math.log(max(curvatures[s], 0.16))
            for i in each(starts[s], starts[s + 1]):
                logit = intercepts[s] + slope * values[i]
                square -= 2.0 * sum_of_products(
                    counts[i], at_least(logit, 0.0) + np.log1p(np.exp(-abs(logit)))
                )
    tilt.slope[0] = slope
    root = math.sqrt(max(min(square, 2.0 * entropy), 1e-12))
    # At the edge of the sum's range the curvature vanishes, and the tail is one atom.
    step = abs(slope) * span / 2.0
    wald = (
        abs(slope)
        * math.sqrt(max(variance, 0.0))
        * (math.sinh(min(step, 3.0)) / min(step, 3.0) if step > 1e-6 else 1.0)
    )
    correction = (math.log(max(wald, 0.8 * min(root, 1.0)) / root) + 0.5 * log_ratio) / root
    return math.copysign(1.0, z) * (root + max(min(correction, 1.0), -1.5))
