"""Neyman's exponential model on scores (Eq. 6 of the 2012 paper), fitted at one degree after another."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from ..compute.arrays import Array
from ..entropy.dual import EXACT, solve_dual
from ..entropy.family import SHANNON
from ..scores.orthonormal import legendre
from ..tuned import DEGREE_COST, TILT_SPREAD


class Exponential(NamedTuple):
    """``d = exp(multipliers @ scores - log_partition)``. The Hessian's first row and column are the constant's."""

    multipliers: Array
    log_partition: float
    hessian: Array
    mass: Array
    converged: bool


@lru_cache(maxsize=8)
def quadrature(degree: int, nodes: int) -> tuple[Array, Array]:
    """Return the Legendre scores, one a row, at Gauss' nodes on [0, 1], and the nodes' weights."""
    x, weights = special.roots_legendre(nodes)
    return np.ascontiguousarray(legendre((x + 1) / 2, degree).T), weights / 2


def tilts(
    scores: Array, prior: Array, means: Array, ridge: Array, degrees: Iterable[int]
) -> Iterator[Exponential]:
    """Yield the maximum-entropy tilt of ``prior`` that gives the first scores these means, for rising degrees."""
    features = np.vstack([np.ones(prior.size), scores])
    targets, ridges, found = np.r_[1.0, means], np.r_[0.0, ridge], np.zeros(len(features))
    for degree in degrees:
        size = degree + 1
        mass, hessian = np.empty(prior.size), np.zeros((size, size))
        violation = solve_dual(
            features[:size],
            targets[:size],
            prior,
            SHANNON,
            ridges[:size],
            found[:size],
            mass,
            hessian,
            np.empty(0),
            EXACT,
        )
        yield Exponential(found[1:size].copy(), -float(found[0]), hessian, mass, violation < 1e-7)


LADDER = 1, 2, 3, 4, 6, 8, 11, 16, 23, 32
GIVE_UP = 8.0


def weighed_tilts(scores: Array, prior: Array, means: Array, size: float) -> list[tuple[float, Exponential]]:
    """Return tilts of rising degree for a sample of this size, each with its log evidence over no tilt."""
    ridge = np.arange(1, means.size + 1) / (TILT_SPREAD**2 * size)
    degrees = sorted({min(degree, means.size) for degree in LADDER} - {0})
    # With orthonormal scores the evidence is nearly a sum over them, which shows how far it pays to go.
    rough = (0.5 * size * means**2 / (1 + ridge) - 0.5 * np.log1p(1 / ridge)).cumsum()
    hopeful = [
        degree for degree in degrees if rough[degree - 1] >= max(rough.max(), 0) - GIVE_UP - 0.1 * rough.max()
    ]
    found = []
    for tilt in tilts(scores, prior, means, ridge, hopeful):
        degree, theta = tilt.multipliers.size, tilt.multipliers
        gain = size * (theta @ means[:degree] - tilt.log_partition - 0.5 * ridge[:degree] @ theta**2)
        occam = 0.5 * (np.linalg.slogdet(tilt.hessian)[1] - np.log(ridge[:degree]).sum())
        if tilt.converged:
            found.append((gain - occam - DEGREE_COST * (1 + degrees.index(degree)), tilt))
    return found
