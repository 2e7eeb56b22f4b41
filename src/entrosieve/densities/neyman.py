"""Neyman's exponential model on scores (Eq. 6 of the 2012 paper), fitted at one degree after another."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from ..compute.arrays import Array
from ..compute.jit import entry
from ..compute.lanes import each, sum_of_products
from ..compute.linalg import cholesky, set_scaled
from ..entropy.dual import EXACT, dual_solution, solve_dual
from ..entropy.family import SHANNON
from ..scores.orthonormal import legendre
from ..tuned import DEGREE_COST, TILT_SPREAD

LADDER = 1, 2, 3, 4, 6, 8, 11, 16, 23, 32
GIVE_UP = 8.0
CONVERGED = 1e-7


class Exponential(NamedTuple):
    """``d = exp(multipliers @ scores - log_partition)``. The Hessian's first row and column are the constant's."""

    multipliers: Array
    log_partition: float
    hessian: Array
    converged: bool


def with_constant(scores: Array) -> Array:
    """Return the features of a tilt: a row of ones, whose multiplier is -log Z, and the scores."""
    features = np.ones((len(scores) + 1, scores.shape[1]))
    features[1:] = scores
    return features


@lru_cache(maxsize=8)
def quadrature(degree: int, nodes: int) -> tuple[Array, Array]:
    """Return the Legendre features at Gauss' nodes on [0, 1], and the nodes' weights."""
    x, weights = special.roots_legendre(nodes)
    return with_constant(legendre((x + 1) / 2, degree).T), weights / 2


@entry
def _fill_means(u: Array, weights: Array, means: Array) -> None:
    last, before = np.empty(u.size), np.empty(u.size)
    for i in each(u.size):
        last[i], before[i] = 1.0, 0.0
    for j in range(means.size):
        rise, fall, total = (2 * j + 1) / (j + 1), j / (j + 1), 0.0
        for i in each(u.size):
            before[i] = rise * (2.0 * u[i] - 1.0) * last[i] - fall * before[i]
            total += sum_of_products(weights[i], before[i])
        last, before, means[j] = before, last, total * math.sqrt(2 * j + 3)


def legendre_means(u: Array, shares: Array, degree: int) -> Array:
    """Return ``shares @ legendre(u, degree)``, without that table."""
    _fill_means(u, shares, means := np.empty(degree))
    return means


def tilts(features: Array, prior: Array, means: Array, ridge: float) -> Iterator[Exponential]:
    """Yield the maximum-entropy tilts of ``prior`` that give the first 0, 1, 2, ... scores these means."""
    targets, ridges = np.append(1.0, means), np.append(0.0, np.full(means.size, ridge))
    found, mass = np.zeros(targets.size), np.empty(prior.size)
    for size in range(1, targets.size + 1):
        hessian = np.zeros((size, size))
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
        yield Exponential(found[1:size].copy(), -float(found[0]), hessian, violation < CONVERGED)


@entry
def _climb(features: Array, prior: Array, means: Array, size: float, gains: Array, terms: Array) -> int:
    """Fill in a gain and a row of terms for each hopeful rung of the ladder, and return how many there are."""
    width = means.size + 1
    targets, ridge, rough, found = np.empty(width), np.empty(width), np.empty(width), np.empty(width)
    targets[0], ridge[0], rough[0], found[0], best = 1.0, 0.0, 0.0, 0.0, -np.inf
    # With orthonormal scores the evidence is nearly a sum over them, which shows how far it pays to go.
    for j in range(1, width):
        targets[j], ridge[j], found[j] = means[j - 1], j / (TILT_SPREAD**2 * size), 0.0
        rough[j] = rough[j - 1] + 0.5 * (size * targets[j] ** 2 / (1 + ridge[j]) - math.log1p(1 / ridge[j]))
        best = max(best, rough[j])
    mass, count, degree = np.empty(prior.size), 0, 0
    tolerance = max(min(CONVERGED, 1e-4 / size), EXACT)  # the gain's error is the size times this
    for rung in range(len(LADDER)):
        if degree == means.size:
            break
        degree = min(LADDER[rung], means.size)
        if rough[degree] < max(best, 0.0) - GIVE_UP - 0.1 * best:
            continue
        n = degree + 1
        hessian = np.empty((n, n))
        violation = dual_solution(
            features[:n],
            targets[:n],
            prior,
            SHANNON,
            ridge[:n],
            found[:n],
            mass,
            hessian,
            mass[:0],
            tolerance,
        )
        if violation < CONVERGED and cholesky(hessian, n):
            gain = size * found[0] - math.log(hessian[0, 0]) - DEGREE_COST * (rung + 1)
            for j in range(1, n):  # the fit, less Occam's factor
                gain += size * found[j] * (targets[j] - 0.5 * ridge[j] * found[j])
                gain -= math.log(hessian[j, j]) - 0.5 * math.log(ridge[j])
            gains[count] = gain
            set_scaled(terms[count], 1.0, found)
            count += 1
    return count


def weighed_tilts(features: Array, prior: Array, means: Array, size: float) -> tuple[Array, Array]:
    """Return the log evidence of tilts of rising degree over the first, which is no tilt, and their terms.

    For a sample of this size. The tilts' logarithms are ``terms @ features[: means.size + 1]``.
    """
    gains, terms = np.zeros(len(LADDER) + 1), np.zeros((len(LADDER) + 1, means.size + 1))
    count = 1 + _climb(features, prior, means, float(size), gains[1:], terms[1:])
    return gains[:count], terms[:count]
