"""A score's quadratic form over all groups. The first score's is Kruskal and Wallis' statistic.

Within strata, the covariance of the groups' sums is the Laplacian of a graph that joins the groups which share a
stratum. Conjugate gradients solve it from the occupied cells alone, and its rank is the groups less the graph's parts.
"""

from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.lanes import each, sum_of_products, where
from ..compute.linalg import add_scaled, dot
from ..compute.sources import compiled, leaf
from .profile import Profile
from .statistics import variance_of

# Squared residuals, in z: as a share of the first, and that which rounding alone leaves in the sums.
SOLVED, NEGLIGIBLE = 1e-18, 1e-18


class Cells(NamedTuple):
    """The groups that each stratum has members of, and room to solve for one number a group."""

    starts: Array
    groups: Array
    parents: Array  # towards the group that stands for a connected part
    diagonal: Array
    residual: Array
    direction: Array
    image: Array


@compiled
def occupied_cells(sizes: Array) -> Cells:
    strata, groups = sizes.shape
    starts, members, count = np.empty(strata + 1, np.int64), np.empty(sizes.size + 1, np.int64), 0
    starts[0] = 0
    for s in range(strata):
        for g in range(groups):
            members[count] = g
            count += sizes[s, g] > 0
        starts[s + 1] = count
    vectors = np.empty((4, groups))
    return Cells(starts, members, np.empty(groups, np.int64), vectors[0], vectors[1], vectors[2], vectors[3])


@leaf
def _root(parents: Array, group: int) -> int:
    while parents[group] != group:
        parents[group] = parents[parents[group]]
        group = parents[group]
    return group


@leaf
def _connect(profile: Profile, sizes: Array, totals: Array, j: int, cells: Cells) -> int:
    """Fill in the covariance's diagonal, and return its rank."""
    rank = 0
    for g in range(cells.parents.size):
        cells.parents[g], cells.diagonal[g] = g, variance_of(profile, sizes, totals, j, g)
    for s in range(len(sizes)):
        first = -1
        for g in cells.groups[cells.starts[s] : cells.starts[s + 1] if j < profile.degrees[s] else 0]:
            if sizes[s, g] > 0:
                root = _root(cells.parents, g)
                first = root if first < 0 else first
                rank, cells.parents[root] = rank + (root != first), first
    return rank


@leaf
def _multiply(profile: Profile, sizes: Array, totals: Array, j: int, cells: Cells) -> None:
    """Set ``image`` to the covariance times ``direction``."""
    cells.image[:] = 0.0
    for s in range(len(sizes)):
        groups = cells.groups[cells.starts[s] : cells.starts[s + 1] if j < profile.degrees[s] else 0]
        weight, mean = profile.spreads[s] ** 2 * totals[s] / (totals[s] - 1.0), 0.0
        for i in each(groups.size):
            mean += sum_of_products(sizes[s, groups[i]], cells.direction[groups[i]])
        for i in each(groups.size):
            g = groups[i]
            cells.image[g] += weight * sizes[s, g] * (cells.direction[g] - mean / totals[s])


@leaf
def between_groups(profile: Profile, sizes: Array, totals: Array, j: int, cells: Cells) -> tuple[float, int]:
    """Return score j's quadratic form over all groups, and its rank."""
    groups, value, rank = sizes.shape[1], 0.0, 0
    if len(sizes) == 1:
        for g in range(groups if j < profile.degrees[0] else 0):
            if sizes[0, g] > 0:
                value += (profile.sums[g, j] / profile.spreads[0]) ** 2 / sizes[0, g]
                rank += 1
        return value * (1.0 - 1.0 / max(totals[0], 1.0)), max(rank - 1, 0)
    rank = _connect(profile, sizes, totals, j, cells)
    inverse, residual, direction = cells.diagonal, cells.residual, cells.direction
    for g in each(groups):
        inverse[g] = where(inverse[g] > 0.0, 1.0 / inverse[g], 0.0)
        residual[g], direction[g] = profile.sums[g, j], 0.0
    before, least = np.inf, NEGLIGIBLE
    for _ in range(2 * rank):
        square = 0.0
        for g in each(groups):
            square += sum_of_products(inverse[g], residual[g] ** 2)
        if square <= least:
            break
        for g in each(groups):
            direction[g] = inverse[g] * residual[g] + square / before * direction[g]
        _multiply(profile, sizes, totals, j, cells)
        length = square / dot(direction, cells.image)
        add_scaled(residual, -length, cells.image)
        value, before, least = value + length * square, square, max(least, SOLVED * square)
    return value, rank
