"""``ComparisonClassifier``."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import special
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted

from ..compute.arrays import Array
from ..compute.progress import waiting
from ..scores.orthonormal import MAX_DEGREE, checked_basis
from ..scores.words import words_for
from ..screening.designs.covariates import indicators
from ..screening.screen.method import screen
from .coding import as_frame
from .folds import as_counts, folds_for
from .individuals import numbered, repeated_identifier
from .logistic import fit_logistic
from .terms import Terms
from .validation import TableEstimator

if TYPE_CHECKING:
    import pandas as pd

MOST_SCORES = 4 * 10**7  # above which features are screened first
MANY_ROWS, FEW_COLUMNS = 1000, 100  # of a tall table, which gets twice as many scores
NEGLIGIBLE = 1e-4  # importance


class ComparisonClassifier(ClassifierMixin, TableEstimator):
    """Classify by the features' comparison densities, with calibrated probabilities and nothing to tune.

    The model is conditional maximum entropy: logistic regression on the orthonormal scores of each feature's
    mid-ranks, each penalised less the more important it is. It sees differences of spread and shape as well
    as of location, categories, gaps, and the products of two features' scores that cross-validation supports.
    Identifiers stay out.

    Parameters
    ----------
    degree, basis
        As in ``screen``. From 1,000 rows of up to 100 features, a degree above 1 is doubled.
    class_weight
        A dictionary or "balanced". Each class's probability is multiplied by its weight.

    Attributes
    ----------
    features_
        The columns that the model uses.
    score_weights_
        (classes, used features, scores): each score's weight in each class's logit.
    mean_scores_
        (classes, used features, scores): each class's mean of each score in the training data.
    feature_importances_
        For every column, its share of the logits' spread. A pair's is split between its two.
    """

    def __init__(self, degree: int = 4, basis: str = "legendre", class_weight: Any = None) -> None:
        self.degree = degree
        self.basis = basis
        self.class_weight = class_weight

    @waiting("Fitting the classifier")
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn from labelled rows.

        A whole ``sample_weight`` is the same as so many copies of the row. Rows that share one of ``groups``,
        such as a patient, stay in one fold of the inner cross-validation; by default, those that share an identifier.
        """
        (degree, basis), frame, weights = checked_basis(self.degree, self.basis), as_frame(X), None
        if sample_weight is not None:
            rows = X if hasattr(X, "shape") else np.asarray(X, object)
            weights = _check_sample_weight(sample_weight, rows, dtype=np.float64, ensure_non_negative=True)
            weights = as_counts(weights)
        X, y = self._validated(X if frame is None else frame, y, weights)
        check_classification_targets(y)
        if groups is None and frame is not None:
            groups = repeated_identifier(frame.iloc[:, self.coding_.identifiers], y)
        groups = None if groups is None else numbered(groups, y.size)
        if weights is not None and not weights.all():
            kept = np.flatnonzero(weights)
            X, y, weights, groups = X[kept], y[kept], weights[kept], None if groups is None else groups[kept]
        self.classes_, labels = np.unique(y, return_inverse=True)
        if self.classes_.size < 2:
            raise ValueError(f"y has only one class, {self.classes_[0]}: a classifier needs at least two")
        columns, testable = self._worth_scoring(X, labels, degree, groups)
        X = X if columns.size == X.shape[1] else X[:, columns]
        counts = np.ones(y.size) if weights is None else weights
        categories = self.coding_.categories_among(columns)
        terms = Terms.learnt(X, _degree_for(degree, *X.shape), basis, categories, gaps=True, weights=weights)
        matrix = terms.of(X)
        folds = folds_for(matrix, terms.levels, labels, counts, groups)
        model = fit_logistic(matrix, terms.features, terms.orders, labels, folds, testable)

        used = np.unique(terms.features[np.r_[model.singles, model.pairs.ravel()]])
        own = np.flatnonzero(np.isin(terms.features, used))
        class_weights = compute_class_weight(
            self.class_weight, classes=self.classes_, y=y, sample_weight=weights
        )
        self.features_, self.terms_ = columns[used], terms.only(used)
        self.intercept_ = model.intercepts + np.log(np.maximum(class_weights, 1e-300))
        self.model_ = model._replace(
            singles=own.searchsorted(model.singles),
            pairs=own.searchsorted(model.pairs),
            intercepts=self.intercept_,
        )
        members = counts * (labels == np.arange(self.classes_.size)[:, None])
        self._means = (members @ matrix / members.sum(axis=1, keepdims=True))[:, own]
        return self

    def _worth_scoring(self, X: Any, labels: Array, degree: int, groups: Array | None) -> tuple[Array, Array]:
        """Return the columns that there is room for, and the rows that had no part in choosing them."""
        if X.shape[1] <= (room := max(MOST_SCORES // (labels.size * degree), 100)):
            return np.arange(X.shape[1]), np.ones(labels.size, bool)
        draws = np.random.default_rng(0).random(labels.size)
        testable = (draws if groups is None else draws[groups]) < min(0.3, 2000 / labels.size)
        known = np.ma.array(labels.astype(str), mask=testable)
        ranking = screen(X, known, degree, basis=self.basis, normalize=False, n_jobs=1).ranking
        return np.union1d(ranking[:room], list(self.coding_.categories)).astype(int), testable

    def _by_score(self, values: Array) -> Array:
        shape = self.features_.size, self.terms_.degree
        return values[:, : np.prod(shape)].reshape(-1, *shape)

    @property
    def _weights(self) -> Array:
        weights = np.zeros(self._means.shape)
        weights[:, self.model_.singles] = self.model_.weights.T
        return weights

    @property
    def score_weights_(self) -> Array:
        return self._by_score(self._weights)

    @property
    def mean_scores_(self) -> Array:
        return self._by_score(self._means)

    def _parts(self) -> tuple[Array, Array]:
        """Return the used features, each paired with itself and then the pairs, and (parts, classes) of squared weight."""
        owners = self.terms_.features
        every = np.r_[np.c_[owners, owners], owners[self.model_.pairs]]
        parts, place = np.unique(every, axis=0, return_inverse=True)
        squares = np.zeros((len(parts), self.classes_.size))
        np.add.at(squares, place, np.square(np.r_[self._weights.T, self.model_.pair_weights]))
        return parts, squares

    @property
    def feature_importances_(self) -> Array:
        check_is_fitted(self)
        parts, squares = self._parts()
        return np.bincount(self.features_[parts].ravel(), _shares(squares).repeat(2) / 2, self.n_features_in_)

    def _terms(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.terms_.of(self._validated(X, reset=False)[:, self.features_])

    def predict_log_proba(self, X: Any) -> Array:
        terms = self._terms(X)
        return special.log_softmax(self.model_.logits(terms), axis=1)

    def predict_proba(self, X: Any) -> Array:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> Array:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def contributions(self, X: Any) -> Array:
        """Return (samples, classes, used features): what each of ``features_`` adds to each logit, with half of each pair's."""
        terms, model, owners = self._terms(X), self.model_, self.terms_.features
        halves = model.products(terms) / 2
        values, weights = (
            np.hstack([terms, halves, halves]),
            np.hstack([self._weights, *[model.pair_weights.T] * 2]),
        )
        members = indicators(np.r_[owners, owners[model.pairs.T.ravel()]])
        return np.stack([(values * row) @ members for row in weights], axis=1)

    def explain(self) -> "pd.DataFrame":
        """Return the features that matter, most important first, with the class that each marks and how.

        A row with a ``partner`` is what the two features do together, beyond what each does alone.
        """
        import pandas as pd

        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", np.arange(self.n_features_in_))[self.features_]
        parts, squares = self._parts()
        (first, second), terms = parts.T, self.terms_
        marked = squares.argmax(axis=1) if self.classes_.size > 2 else np.ones(len(parts), int)
        # A weight can oppose the class's own difference, to offset a correlated feature.
        means = self.mean_scores_[marked, first]
        words, indicated = words_for(means), self._means[:, self._means.shape[1] - terms.columns.size :]
        for row in np.flatnonzero(np.isin(first, terms.columns) & (first == second)):
            own, column = np.flatnonzero(terms.columns == first[row]), self.features_[first[row]]
            excess = indicated[marked[row], own]
            if np.square(excess).sum() > np.square(means[row]).sum():
                words[row] = (
                    f"{'more' if excess.max() > 0 else 'fewer'} {self.coding_.level(column, terms.codes[own[excess.argmax()]])}"
                )
        table = pd.DataFrame(
            {
                "feature": names[first],
                "importance": _shares(squares),
                "class": self.classes_[marked],
                "difference": np.where(first == second, words, "interaction"),
                "partner": np.where(first == second, None, names[second].astype(object)),
            }
        )
        return table[table.importance > NEGLIGIBLE].sort_values(
            "importance", ascending=False, ignore_index=True
        )


def _degree_for(degree: int, rows: int, columns: int) -> int:
    is_tall = columns <= FEW_COLUMNS and MANY_ROWS <= rows <= MOST_SCORES / (2 * degree * columns)
    return min(2 * degree, MAX_DEGREE) if degree > 1 and is_tall else degree


def _shares(squares: Array) -> Array:
    spread = np.sqrt(squares.sum(axis=1))
    return spread / (spread.sum() or 1)
