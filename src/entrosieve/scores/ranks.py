"""The mid-distribution of a sample (Eq. 2 of the 2012 paper), its quantiles and its scores."""

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array, numbers, unmasked
from .orthonormal import checked_basis, scores_of_counts


def _exact(values: ArrayLike, name: str) -> Array:
    """Keep integers as they are: past 2**53 distinct ones become equal floats."""
    array = unmasked(values)
    return array if array.dtype.kind in "iu" else numbers(array, name)


def _levels(x: ArrayLike) -> tuple[Array, Array]:
    """Return the distinct values of a sample, without NaN, and their counts."""
    sample = _exact(x, "x")
    if sample.ndim != 1:
        raise ValueError(f"x must be one sample, a one-dimensional array, but has shape {sample.shape}")
    values, counts = np.unique(sample[~np.isnan(sample)], return_counts=True)
    if not values.size:
        raise ValueError("x holds no values")
    return values, counts.astype(float)


def mid_distribution(x: ArrayLike, at: ArrayLike) -> Array:
    """Return ``P(X < at) + P(X = at) / 2`` for the sample ``x``. NaN is left out.

    >>> mid_distribution([1, 2, 2, 5], [0, 2, 3])
    array([0.  , 0.5 , 0.75])
    """
    values, counts = _levels(x)
    points = _exact(at, "at")
    below = np.concatenate([[0], counts.cumsum()])
    twice = below[np.searchsorted(values, points)] + below[np.searchsorted(values, points, "right")]
    return np.where(np.isnan(points), np.nan, twice / (2 * below[-1]))


def mid_ranks(x: ArrayLike) -> Array:
    """Return ``(average rank - 1/2) / n`` for each value. NaN stays NaN.

    >>> mid_ranks([5, 2, 2, 1])
    array([0.875, 0.5  , 0.5  , 0.125])
    """
    sample = _exact(x, "x")
    if sample.ndim != 1 or np.isnan(sample).all():
        return mid_distribution(x, x)  # which names the fault
    _, level, counts = np.unique(sample, return_inverse=True, return_counts=True)
    missing = np.isnan(sample)
    return np.where(missing, np.nan, (counts.cumsum() - counts / 2)[level] / (sample.size - missing.sum()))


def normal_scores(values: Array) -> Array:
    from scipy import special

    return values if np.isnan(values).all() else special.ndtri(mid_ranks(values))


def mid_quantile(x: ArrayLike, u: ArrayLike) -> Array:
    """Return Parzen's mid-quantile: the inverse of the mid-distribution, linear between the values.

    >>> mid_quantile([1, 2, 2, 5], [0.5, 0.6875])
    array([2. , 3.5])
    """
    values, counts = _levels(x)
    levels = numbers(u, "u")
    if not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError("u must lie between 0 and 1")
    return np.interp(levels, (counts.cumsum() - counts / 2) / counts.sum(), values)


def level_scores(counts: Array, degree: int, basis: str = "legendre") -> Array:
    """Return the scores, one a row, of distinct values that occur ``counts`` times."""
    degree, number = checked_basis(degree, basis)
    scores = np.empty((degree, counts.size))
    return scores[: scores_of_counts(np.array(counts, float), number, scores)]


def rank_scores(x: ArrayLike, degree: int = 4, basis: str = "legendre") -> Array:
    """Return orthonormal functions of the mid-rank at each value of ``x``, one column a score.

    The columns have mean 0 and variance 1 and are uncorrelated, with or without ties. A sample of
    d distinct values has at most d - 1 scores. ``basis`` is "legendre", "cosine" or "hermite".

    >>> rank_scores([3, 1, 3, 1])
    array([[ 1.],
           [-1.],
           [ 1.],
           [-1.]])
    """
    values, counts = _levels(x)
    sample = _exact(x, "x")
    scores = level_scores(counts, degree, basis).T[
        np.minimum(np.searchsorted(values, sample), values.size - 1)
    ]
    return np.where(np.isnan(sample)[:, None], np.nan, scores)
