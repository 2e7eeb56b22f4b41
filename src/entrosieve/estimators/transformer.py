"""``ScoreTransformer``."""

from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from ..compute.arrays import Array
from ..scores.learnt import learn, scores_of
from ..scores.orthonormal import checked_basis
from .validation import TableEstimator


class ScoreTransformer(TransformerMixin, TableEstimator):
    """Replace each feature by ``degree`` orthonormal scores of its mid-ranks among the training rows.

    New values are interpolated between the training values, so the scores are bounded. NaN, and a score that
    a feature has too few distinct values for, become 0, which is the mean. The output is dense.

    Parameters
    ----------
    degree
        The scores for each feature.
    basis
        "legendre", "cosine" or "hermite".
    """

    def __init__(self, degree: int = 4, basis: str = "legendre") -> None:
        self.degree = degree
        self.basis = basis

    def fit(self, X: Any, y: Any = None) -> Self:
        self.knots_ = learn(self._validated(X), *checked_basis(self.degree, self.basis))
        return self

    def transform(self, X: Any) -> Array:
        check_is_fitted(self)
        return scores_of(self.knots_, self._validated(X, reset=False))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return "name_S1", "name_S2" and so on for each feature."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(
            [f"{name}_S{j + 1}" for name in names for j in range(len(self.knots_.scores))], object
        )
