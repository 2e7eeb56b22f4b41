"""A weighted linear model of groups and strata, for every feature at once. Arrays are (features, samples)."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.orthogonal import whitening
from .variances import Prior

MOST_SWEEPS = 200


class Layout(NamedTuple):
    """Indicators: (samples, groups) and (samples, strata). Numbers may stand among them, as further terms."""

    groups: Array
    strata: Array

    @classmethod
    def of(cls, group: Array, stratum: Array) -> "Layout":
        return cls(*((labels[:, None] == np.unique(labels)).astype(float) for labels in (group, stratum)))

    @property
    def is_factorial(self) -> bool:
        return is_partition(self.groups) and is_partition(self.strata)


class Side(NamedTuple):
    """Indicators of the samples of one group, and of those that take part in its comparison."""

    inside: Array
    taken: Array


class Model(NamedTuple):
    """The features of one batch, on their scale, with and without outliers."""

    values: Array
    tame: Array
    weights: Array
    layout: Layout
    squares: Array
    prior: Prior
    variance: Array
    freedom: Array


def is_partition(members: Array) -> bool:
    return bool(np.isin(members, (0, 1)).all() and (members.sum(axis=1) == 1).all())


def _directions(weights: Array, terms: Array) -> Array:
    """Return (features, terms, samples) that are orthonormal under each feature's weights."""
    grams = (weights @ (terms[:, :, None] * terms[:, None]).reshape(len(terms), -1)).reshape(
        len(weights), terms.shape[1], terms.shape[1]
    )
    return whitening(grams, np.einsum("fjj->fj", grams)) @ terms.T


class Fit(NamedTuple):
    residuals: Array
    squares: Array
    freedom: Array


def ratio(top: Array, bottom: Array) -> Array:
    """Divide, where a ``bottom`` of zero has a ``top`` of zero."""
    return top / np.maximum(bottom, 1e-300)


def centred(values: Array, weights: Array, members: Array) -> Array:
    if not is_partition(members):
        directions = _directions(weights, members)
        return values - np.vecmat(np.matvec(directions, values * weights), directions)
    return values - ratio((values * weights) @ members, weights @ members) @ members.T


def occupied(weights: Array, members: Array) -> Array:
    """Return how many of the terms each feature's samples tell apart."""
    if not is_partition(members):
        return _directions(weights, members).any(axis=2).sum(axis=1)
    return np.count_nonzero(weights @ members, axis=1)


def squares_of(values: Array, weights: Array) -> Array:
    return np.einsum("ij,ij,ij->i", values, values, weights)


def fit(values: Array, weights: Array, layout: Layout) -> Fit:
    """Take out the means of strata and groups in turn, which one sweep does for a balanced design."""
    if not layout.is_factorial:
        residuals = centred(values, weights, terms := np.hstack(layout))
        freedom = np.count_nonzero(weights, axis=1) - occupied(weights, terms)
        return Fit(residuals, squares_of(residuals, weights), freedom)
    residuals = centred(values, weights, layout.groups)
    active = np.arange(len(values) if layout.strata.shape[1] > 1 else 0)
    for _ in range(MOST_SWEEPS):
        if not active.size:
            break
        before, own = residuals[active], weights[active]
        residuals[active] = after = centred(centred(before, own, layout.strata), own, layout.groups)
        active = active[
            squares_of(after - before, own)
            > 1e-10 * squares_of(after, own) + 1e-24 * squares_of(values[active], own)
        ]
    freedom = np.count_nonzero(weights, axis=1) + 1 - sum(occupied(weights, members) for members in layout)
    return Fit(residuals, squares_of(residuals, weights), np.maximum(freedom, 0) * weights.any(axis=1))


def leverages(weights: Array, layout: Layout) -> Array:
    """Exact for a balanced design, and for any without strata."""
    if not layout.is_factorial:
        return weights * np.square(_directions(weights, np.hstack(layout))).sum(axis=1)
    shares = sum(ratio(weights, (weights @ members) @ members.T) for members in layout)
    return shares - ratio(weights, weights.sum(axis=1, keepdims=True))


def contrast(values: Array, weights: Array, strata: Array, inside: Array) -> Array:
    """Return the difference of some samples from the others within strata, scaled to the variance of a residual."""
    part = centred(np.broadcast_to(inside, values.shape), weights, strata)
    size = squares_of(part, weights)
    return np.where(
        size > 1e-12 * weights.sum(axis=1),
        ratio(np.einsum("ij,ij,ij->i", part, values, weights), np.sqrt(size)),
        0,
    )
