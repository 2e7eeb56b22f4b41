"""What a model sees of a table: each number's scores, each category's levels, and each feature's gaps."""

from typing import Any, NamedTuple

import numpy as np

from ..compute.arrays import Array
from ..compute.sparse import is_sparse
from ..scores.learnt import Knots, learn, scores_of
from ..screening.matrices.bands import take_columns

LEVEL, GAP = -1, -2  # in the place of a score's number


class Terms(NamedTuple):
    """Every column's scores come first, then the indicators. All have mean 0 and variance 1, or are zero."""

    knots: Knots
    columns: Array  # of the indicators
    codes: Array  # the value that each indicates, NaN for a gap
    shares: Array  # of the training rows that had it

    @classmethod
    def learnt(
        cls, X: Any, degree: int, basis: int, categories: list[int], gaps: bool, weights: Array | None = None
    ) -> "Terms":
        knots, found = learn(X, degree, basis, weights), list[tuple[int, float, float]]()
        for k, codes in zip(categories, take_columns(X, np.array(categories, int)).T, strict=True):
            knots.scores[:, knots.starts[k] : knots.starts[k + 1]] = 0
            shares = np.bincount(codes.astype(int), weights)
            levels = np.flatnonzero(shares)
            found += [(k, level, shares[level] / shares.sum()) for level in levels[levels.size <= 2 :]]
        if gaps and np.isnan(X.data if is_sparse(X) else X).any():
            rows = np.ones(X.shape[0]) if weights is None else weights
            shares = rows @ (X != X) / rows.sum()
            found += [
                (int(k), np.nan, shares[k]) for k in np.flatnonzero((shares > 0) & (shares < 1 - 1e-12))
            ]
        columns, codes, shares = np.reshape(found, (-1, 3)).T
        return cls(knots, columns.astype(int), codes, shares)

    @property
    def degree(self) -> int:
        return len(self.knots.scores)

    @property
    def features(self) -> Array:
        """The column behind each term."""
        return np.r_[np.repeat(np.arange(self.knots.starts.size - 1), self.degree), self.columns]

    @property
    def orders(self) -> Array:
        """Each term's score, from 0, or ``LEVEL`` or ``GAP``. The one indicator of two levels is a first score."""
        alone = np.bincount(self.columns)[self.columns] == 1
        kinds = np.where(np.isnan(self.codes), GAP, np.where(alone, 0, LEVEL))
        return np.r_[np.tile(np.arange(self.degree), self.knots.starts.size - 1), kinds]

    @property
    def levels(self) -> Array:
        """How many distinct values each column had, with its gaps as one."""
        sizes = np.diff(self.knots.starts)
        return sizes + np.isin(np.arange(sizes.size), self.columns[np.isnan(self.codes)])

    def of(self, X: Any) -> Array:
        """Return (samples, terms)."""
        scores = scores_of(self.knots, X)
        if not self.columns.size:
            return scores
        values = take_columns(X, self.columns)
        present = np.where(np.isnan(self.codes), np.isnan(values), values == self.codes)
        return np.vstack([scores.T, ((present - self.shares) / np.sqrt(self.shares * (1 - self.shares))).T]).T

    def only(self, features: Array) -> "Terms":
        """Return the terms of these columns, which are in rising order."""
        sizes, kept = np.diff(self.knots.starts), np.isin(self.columns, features)
        own = np.flatnonzero(np.repeat(np.isin(np.arange(sizes.size), features), sizes))
        knots = Knots(
            np.r_[0, sizes[features].cumsum()], self.knots.values[own], self.knots.scores.take(own, axis=1)
        )
        return Terms(
            knots, np.searchsorted(features, self.columns[kept]), self.codes[kept], self.shares[kept]
        )
