"""``ScoreTransformer``."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..compute.arrays import Array
from ..scores.orthonormal import checked_basis
from .terms import Terms
from .validation import TableEstimator


class ScoreTransformer(TransformerMixin, TableEstimator):
    """Replace each feature by ``degree`` orthonormal scores of its mid-ranks among the training rows.

    New values are interpolated between the training values, so the scores are bounded. NaN, and a score that
    a feature has too few distinct values for, become 0, which is the mean. The output is dense.

    A category becomes a standardised indicator of each level, or of the second of two. These follow all the
    scores. An identifier has no output.

    Parameters
    ----------
    degree
        The scores for each feature.
    basis
        "legendre", "cosine" or "hermite".
    add_indicator
        Add an indicator for each number that had gaps in training.
    """

    def __init__(self, degree: int = 4, basis: str = "legendre", add_indicator: bool = False) -> None:
        self.degree = degree
        self.basis = basis
        self.add_indicator = add_indicator

    def fit(self, X: Any, y: Any = None) -> Self:
        X, (degree, basis) = self._validated(X), checked_basis(self.degree, self.basis)
        self.terms_ = Terms.learnt(X, degree, basis, list(self.coding_.categories), self.add_indicator)
        return self

    def _kept(self) -> Any:
        if not (unscored := [*self.coding_.categories, *self.coding_.identifiers]):
            return slice(None)
        kept = ~np.isin(self.terms_.features, unscored)
        kept[kept.size - self.terms_.columns.size :] = True
        return kept

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.terms_.of(self._validated(X, reset=False))[:, self._kept()]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return "name_S1", "name_S2" and so on for each number, and "name=level" for each indicator."""
        names, terms = OneToOneFeatureMixin.get_feature_names_out(self, input_features), self.terms_
        found = [f"{name}_S{j + 1}" for name in names for j in range(terms.degree)]
        found += [
            f"{names[k]}={self.coding_.level(k, code)}"
            for k, code in zip(terms.columns, terms.codes, strict=True)
        ]
        return np.array(found, object)[self._kept()]
