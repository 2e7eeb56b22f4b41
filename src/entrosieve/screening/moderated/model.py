"""A weighted linear model of groups and strata, for every feature at once. Arrays are (features, samples)."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array

MOST_SWEEPS = 200


class Layout(NamedTuple):
    """Indicators: (samples, groups) and (samples, strata)."""

    groups: Array
    strata: Array

    @classmethod
    def of(cls, group: Array, stratum: Array) -> "Layout":
        return cls(*((labels[:, None] == np.unique(labels)).astype(float) for labels in (group, stratum)))


class Fit(NamedTuple):
    residuals: Array
    squares: Array
    freedom: Array


def ratio(top: Array, bottom: Array) -> Array:
    """Divide, where a ``bottom`` of zero has a ``top`` of zero."""
    return top / np.maximum(bottom, 1e-300)


def centred(values: Array, weights: Array, members: Array) -> Array:
    return values - ratio((values * weights) @ members, weights @ members) @ members.T


def occupied(weights: Array, members: Array) -> Array:
    return np.count_nonzero(weights @ members, axis=1)


def squares_of(values: Array, weights: Array) -> Array:
    return np.einsum("ij,ij,ij->i", values, values, weights)


def fit(values: Array, weights: Array, layout: Layout) -> Fit:
    """Take out the means of strata and groups in turn, which one sweep does for a balanced design."""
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
