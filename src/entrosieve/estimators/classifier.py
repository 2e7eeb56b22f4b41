"""``ComparisonClassifier``."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import special
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from ..compute.arrays import Array
from ..compute.progress import waiting
from ..scores.learnt import Knots, learn, scores_of
from ..scores.orthonormal import checked_basis
from ..scores.words import words_for
from ..screening.screen.method import screen
from .logistic import fit_logistic
from .validation import TableEstimator

if TYPE_CHECKING:
    import pandas as pd

MOST_SCORES = 4 * 10**7  # above which features are screened first


class ComparisonClassifier(ClassifierMixin, TableEstimator):
    """Classify by the features' comparison densities, with calibrated probabilities and nothing to tune.

    The model is conditional maximum entropy: logistic regression on the orthonormal scores of each feature's
    mid-ranks, each penalised less the more important it is. It sees differences of spread and shape as well
    as of location.

    Parameters
    ----------
    degree, basis
        As in ``screen``.
    class_weight
        A dictionary or "balanced". Each class's probability is multiplied by its weight.

    Attributes
    ----------
    features_
        The columns that the model uses.
    coef_
        (classes, used features, degree): each score's weight in each class's logit.
    mean_scores_
        (classes, used features, degree): each class's mean of each score in the training data.
    feature_importances_
        For every column, its share of the logits' spread.
    """

    def __init__(self, degree: int = 4, basis: str = "legendre", class_weight: Any = None) -> None:
        self.degree = degree
        self.basis = basis
        self.class_weight = class_weight

    @waiting("Fitting the classifier")
    def fit(self, X: Any, y: Any) -> Self:
        degree, basis = checked_basis(self.degree, self.basis)
        X, y = self._validated(X, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if self.classes_.size < 2:
            raise ValueError(f"y has only one class, {self.classes_[0]}: a classifier needs at least two")
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=y)
        columns, testable = np.arange(X.shape[1]), np.ones(labels.size, bool)
        if X.shape[1] > (room := max(MOST_SCORES // (labels.size * degree), 100)):
            # The rows that choose the features take no part in calibration, which they would flatter.
            testable = np.random.default_rng(0).random(labels.size) < min(0.3, 2000 / labels.size)
            chosen = screen(
                X,
                np.ma.array(labels.astype(str), mask=testable),
                degree,
                basis=self.basis,
                normalize=False,
                n_jobs=1,
            )
            columns = np.sort(chosen.ranking[:room])
            X = X[:, columns]
        knots = learn(X, degree, basis)
        scores = scores_of(knots, X)
        model = fit_logistic(scores, labels, self.classes_.size, degree, testable)

        used, place = np.unique(model.terms // degree, return_inverse=True)
        self.features_, self.knots_ = columns[used], _subset(knots, used)
        self.coef_ = np.zeros((self.classes_.size, used.size, degree))
        self.coef_[:, place, model.terms % degree] = model.coefficients.T
        members = labels == np.arange(self.classes_.size)[:, None]
        means = members @ scores / members.sum(axis=1, keepdims=True)
        self.mean_scores_ = means.reshape(self.classes_.size, -1, degree)[:, used]
        self.intercept_ = model.intercepts + np.log(np.maximum(weights, 1e-300))
        self.feature_importances_ = np.zeros(self.n_features_in_)
        spread = np.sqrt(np.square(self.coef_).sum(axis=(0, 2)))
        self.feature_importances_[self.features_] = spread / (spread.sum() or 1)
        return self

    def _scores(self, X: Any) -> Array:
        check_is_fitted(self)
        return scores_of(self.knots_, self._validated(X, reset=False)[:, self.features_])

    def predict_log_proba(self, X: Any) -> Array:
        logits = self._scores(X) @ self.coef_.reshape(self.classes_.size, -1).T + self.intercept_
        return special.log_softmax(logits, axis=1)

    def predict_proba(self, X: Any) -> Array:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> Array:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def contributions(self, X: Any) -> Array:
        """Return (samples, classes, used features): what each of ``features_`` adds to each logit."""
        scores = self._scores(X)
        return np.einsum("ifk,cfk->icf", scores.reshape(len(scores), *self.coef_.shape[1:]), self.coef_)

    def explain(self) -> "pd.DataFrame":
        """Return the features that matter, most important first, with the class that each marks and how."""
        import pandas as pd

        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", np.arange(self.n_features_in_))[self.features_]
        marked = (
            np.square(self.coef_).sum(axis=2).argmax(axis=0)
            if self.classes_.size > 2
            else np.ones(names.size, int)
        )
        table = pd.DataFrame(
            {
                "feature": names,
                "importance": self.feature_importances_[self.features_],
                "class": self.classes_[marked],
                # A weight can oppose the class's own difference, to offset a correlated feature.
                "difference": words_for(self.mean_scores_[marked, np.arange(names.size)]),
            }
        )
        return table[table.importance > 0].sort_values("importance", ascending=False, ignore_index=True)


def _subset(knots: Knots, features: Array) -> Knots:
    sizes = np.diff(knots.starts)
    kept = np.repeat(np.isin(np.arange(sizes.size), features), sizes)
    return Knots(
        np.r_[0, sizes[features].cumsum()],
        knots.values[kept],
        knots.scores.take(np.flatnonzero(kept), axis=1),
    )
