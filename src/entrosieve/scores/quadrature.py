"""The same scores from a few nodes, where a reference has far more levels than the group pooled with it.

The scores, their squares and their fourth powers are polynomials in the rank, of order 16 at most, so a rule that is
exact to that order can stand in for the levels. Between two of the group's values the reference's ranks all rise alike,
so the pool's moments follow from the reference's running ones. The lowest level, often a vast tie, keeps its own node.
"""

from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.lanes import each, highest, running
from ..compute.linalg import apply, sum_of
from ..compute.sources import compiled, inlined, leaf
from .orthonormal import LEGENDRE, fill_scores
from .pooled import Levels, Places, sum_scores
from .profile import OMITTED, REUSED, UNTIED_SIZE, Profile

MOST_DEGREE, NODES = 4, 17
LARGEST_GAP = 0.25  # of the ranks, within which the rule's weights stay well conditioned
LEVELS_A_VALUE, LEAST_LEVELS = 8, 100  # a pool with fewer is scored as quickly level by level
LEAST_GROUPS = 8  # that repay the reference's moments

# Gauss' rule on [-1, 1], the uniform moments that it has, and how its weights follow other moments.
POSITIONS, WEIGHTS = np.polynomial.legendre.leggauss(NODES)
POWERS = POSITIONS ** np.arange(NODES)[:, None]
WEIGHTS, UNIFORM, FROM_MOMENTS = WEIGHTS / 2, POWERS @ WEIGHTS / 2, np.linalg.inv(POWERS)


class Moments(NamedTuple):
    """``running[i, k]`` sums the k-th power of the rank, scaled to [-1, 1], over the reference's levels 1 to i."""

    running: Array
    largest_tie: Array  # an array of one
    stretch: Array
    pool: Array


@compiled
def new_moments(levels: int) -> Moments:
    return Moments(np.empty((levels, NODES)), np.empty(1), np.empty(NODES), np.empty(NODES))


@leaf
def accumulate(counts: Array, moments: Moments, ranks: Array, terms: Array) -> None:
    """Fill in the reference's running moments, from its counts above the lowest level. The last two are room to work."""
    sums, size, below, largest = moments.running[1:], sum_of(counts), 0.0, 0.0
    for i in each(counts.size):
        below = running(below, counts[i])
        ranks[i], terms[i] = (2.0 * below - counts[i]) / size - 1.0, counts[i]
        largest = highest(largest, counts[i])
    moments.largest_tie[0] = largest
    for k in range(NODES):
        moments.running[0, k] = total = 0.0
        for i in each(counts.size):
            total = running(total, terms[i])
            sums[i, k] = total
            terms[i] *= ranks[i]


@inlined
def suits(reference: Levels, group: Levels, moments: Moments) -> bool:
    """Say whether the rule is safe and quicker."""
    most = (reference.keys.size - LEAST_LEVELS) // LEVELS_A_VALUE
    if not 0 < group.keys.size <= most or group.keys[0] < reference.keys[0]:
        return False
    above = sum_of(group.counts[int(group.keys[0] == reference.keys[0]) :])
    return moments.largest_tie[0] + above < LARGEST_GAP * moments.running[reference.keys.size - 1, 0]


@inlined
def _add_stretch(moments: Moments, first: int, last: int, shift: float, count: float, rank: float) -> None:
    """Add the reference's levels after ``first`` up to ``last``, shifted by Pascal's rule, and one level of the group."""
    stretch, upper, lower = moments.stretch, moments.running[last], moments.running[first]
    for k in range(NODES):
        stretch[k] = upper[k] - lower[k]
    for turn in range(1, NODES):
        for k in range(NODES - 1, turn - 1, -1):
            stretch[k] += shift * stretch[k - 1]
    for k in range(NODES):
        moments.pool[k] += stretch[k] + count
        count *= rank


@leaf
def score_nodes(
    profile: Profile, levels: int, reference: Levels, group: Levels, places: Places, moments: Moments
) -> None:
    """Do what ``score_pool`` does, on the rule's nodes and on the group's own levels, which get no weight."""
    last, at_floor = reference.keys.size - 1, int(group.keys[0] == reference.keys[0])
    own, theirs, weights, x = (
        sum_of(group.counts[at_floor:]),
        moments.running[last, 0],
        profile.counts,
        profile.ranks,
    )
    floor, above = reference.counts[0] + at_floor * group.counts[0], own + theirs
    size, step, passed, done = floor + above, 2.0 / theirs, -0.5 * own, 0
    count = 1 + NODES + group.keys.size - at_floor
    weights[0], x[0], places.pooled[0], moments.pool[:] = floor, -0.5 * above / size, 0, 0.0
    for j in range(at_floor, group.keys.size):
        under, node = places.below[j] - 1, 1 + NODES + j - at_floor
        tied = group.counts[j] + places.shared[j] * reference.counts[min(under + 1, last)]
        rank = (
            moments.running[under, 0] + passed + 0.5 * (tied - theirs)
        )  # from the middle of those above the floor
        _add_stretch(moments, done, under, passed * step, tied, rank * step)
        weights[node], x[node], places.pooled[j] = 0.0, (rank + 0.5 * floor) / size, node
        passed, done = passed + group.counts[j], under + places.shared[j]
    _add_stretch(moments, done, last, passed * step, 0.0, 0.0)
    shrunk = 1.0
    for k in range(NODES):  # only the small excess meets the inverse's large entries
        moments.pool[k], shrunk = moments.pool[k] * shrunk - above * UNIFORM[k], shrunk * theirs / above
    apply(FROM_MOMENTS, moments.pool, weights[1:])
    for k in range(NODES):
        weights[1 + k] += above * WEIGHTS[k]
        x[1 + k] = 0.5 * (POSITIONS[k] * above + floor) / size
    profile.starts[1], state = count, profile.state
    state[UNTIED_SIZE], state[REUSED], state[OMITTED] = -1, 0, levels - count
    profile.degrees[0], profile.spreads[0] = fill_scores(
        weights[:count], x, size, LEGENDRE, False, profile.scores, 0, profile.fourths[0]
    )
    sum_scores(profile, 0, group.counts, places.pooled)
