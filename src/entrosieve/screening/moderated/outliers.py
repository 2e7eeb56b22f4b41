"""Values that stand further from their group than any feature's variance allows."""

import numpy as np
from scipy import special

from ... import tuned
from ...compute.arrays import Array
from ..findings import benjamini_hochberg
from .model import Layout, centred, fit, is_partition, leverages, ratio
from .variances import prior_of

ROUNDS = 6


def tamed(values: Array, weights: Array, layout: Layout, levels: Array) -> Array:
    """Return the values, with each outlier drawn in to the range of its feature's others.

    To drop it would be wrong for a feature with two states, of which one group has all but one sample alike.
    """
    left = _without_outliers(values, weights, layout, levels)
    rows = np.flatnonzero((left != weights).any(axis=1))
    values, weights, left = values.copy(), weights[rows], left[rows]
    aligned, strata = centred(values[rows], left, layout.strata), layout.strata
    # A stratum's mean moves towards each value that it includes, and so not towards an outlier.
    reach = ratio((weights @ strata) @ strata.T, (left @ strata) @ strata.T) if is_partition(strata) else 1
    low, high = (
        end(np.where(left > 0, aligned, 0), axis=1, keepdims=True) * reach for end in (np.min, np.max)
    )
    values[rows] += np.where(left != weights, aligned.clip(low, high) - aligned, 0)
    return values


def _without_outliers(values: Array, weights: Array, layout: Layout, levels: Array) -> Array:
    """Return the weights, with zero for the outliers.

    Each round drops each feature's worst value if it is a discovery among all the features' worst, so that normal
    data lose next to nothing.
    """
    weights, found = weights.copy(), fit(values, weights, layout)
    prior = prior_of(found.squares, found.freedom, levels)
    worst, falls = _worst(found.residuals, weights, layout)
    for _ in range(ROUNDS):
        variance, freedom = prior.posterior(
            np.maximum(found.squares - falls, 0), np.maximum(found.freedom - 1, 0)
        )
        t, chances = np.sqrt(ratio(falls, variance)), np.ones(len(values))
        far = (t > 2.5) & (found.freedom > 1)
        chances[far] = 2 * np.count_nonzero(weights[far], axis=1) * special.stdtr(freedom[far], -t[far])
        rows = np.flatnonzero(benjamini_hochberg(chances) <= tuned.OUTLIER_RATE)
        if not rows.size:
            break
        weights[rows, worst[rows]] = 0
        for whole, part in zip(found, fit(values[rows], weights[rows], layout), strict=True):
            whole[rows] = part
        worst[rows], falls[rows] = _worst(found.residuals[rows], weights[rows], layout)
        prior = prior_of(found.squares, found.freedom, levels)
    return weights


def _worst(residuals: Array, weights: Array, layout: Layout) -> tuple[Array, Array]:
    """Return the value without which each sum of squares falls most, and that fall. Of two, neither is the odd one."""
    left = 1 - leverages(weights, layout)
    groups = layout.groups if is_partition(layout.groups) else np.ones((len(layout.groups), 1))
    can_go = (((weights > 0) @ groups > 2) @ groups.T > 0) & (left > 1e-6)
    falls = weights * residuals**2 / np.where(can_go, left, np.inf)
    return falls.argmax(axis=1), falls.max(axis=1)
