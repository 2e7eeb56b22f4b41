"""``ScoreSelector`` and ``score_func``."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..compute.arrays import Array, whole
from ..compute.sparse import checked_sparse
from ..scores.orthonormal import checked_basis
from ..scores.ranks import rank_scores
from ..screening.designs.labels import encode
from ..screening.screen.method import screen
from ..screening.screen.relations import Relations
from ..screening.screen.result import Screening
from .coding import as_frame
from .redundancy import least_redundant
from .terms import Terms
from .validation import TableEstimator

USUAL_RATE = 0.05
MOST_CANDIDATES, MOST_VALUES = 2000, 10**7  # that a choice without redundancy looks at


def _by_position(y: Any) -> Any:
    """Drop a series' index, as scikit-learn does, but not the order of its categories."""
    return y.array if hasattr(y, "cat") else np.asarray(y) if hasattr(y, "iloc") else y


def score_func(X: Any, y: Any) -> tuple[Array, Array]:
    """Return each feature's importance and p-value, for ``SelectKBest``, ``SelectFdr`` and their kin.

    ``y`` is groups or an ordered outcome, as in ``screen``.
    """
    found = screen(X, _by_position(y), normalize=False)
    return found.strength.copy(), found.pvalue.copy()


class ScoreSelector(SelectorMixin, TableEstimator):
    """Keep the features that ``screen`` discovers, for classes or for a continuous target.

    Parameters
    ----------
    k
        How many, or "gap" for those before the ranking's largest gap, or "all". By default, those that pass
        a false discovery rate of 5%, or the strongest one if none does.
    fdr
        Keep only those discovered at this rate.
    skip_redundant
        Take the features one at a time, each for what it adds to the others: ``k`` of them, or by default
        until none adds anything. It looks at the 2,000 strongest, or fewer in a table of over 5,000 rows.
    outcome, degree, basis, n_jobs
        As in ``screen``, but on one thread by default.

    Attributes
    ----------
    screening_, scores_, pvalues_
        The result of ``screen`` on the training rows, and its importances and p-values.
    selected_
        The columns that are kept, in the order of their choice.
    """

    def __init__(
        self,
        k: int | str | None = None,
        *,
        fdr: float | None = None,
        skip_redundant: bool = False,
        outcome: Literal["groups", "ordered"] | None = None,
        degree: int = 4,
        basis: str = "legendre",
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.fdr = fdr
        self.skip_redundant = skip_redundant
        self.outcome = outcome
        self.degree = degree
        self.basis = basis
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        frame, given = as_frame(X), y
        X, y = self._validated(X if frame is None else frame, y, ensure_min_samples=2)
        if self.fdr is not None and not 0 < self.fdr <= 1:
            raise ValueError(f"fdr must lie in (0, 1], such as 0.05, not {self.fdr!r}")
        y = _by_position(given) if hasattr(getattr(given, "dtype", None), "categories") else y
        table = frame if any(self.coding_) else X
        found = screen(
            table,
            y,
            self.degree,
            outcome=self.outcome,
            basis=self.basis,
            normalize=False,
            n_jobs=self.n_jobs or 1,
        )
        self.screening_ = replace(found, features=getattr(self, "feature_names_in_", np.arange(X.shape[1])))
        self.scores_, self.pvalues_ = found.strength, found.pvalue
        kept, size = found.ranking[~np.isin(found.ranking, self.coding_.identifiers)], self._size(found)
        if self.fdr is not None or self.k is None:
            passed = kept[found.qvalue[kept] <= (self.fdr or USUAL_RATE)]
            kept = passed if passed.size or self.fdr else kept[:1]
        if self.skip_redundant and kept.size:
            kept = kept[: max(min(MOST_CANDIDATES, MOST_VALUES // X.shape[0]), size or 0, 100)]
            kept = kept[self._least_redundant(X[:, kept], kept, y, found, size)]
        self.selected_ = kept[:size]
        self.support_ = np.isin(np.arange(X.shape[1]), self.selected_)
        return self

    def _size(self, found: Screening) -> int | None:
        if self.k is None or self.k in ("gap", "all"):
            return found.gap if self.k == "gap" else None
        return whole(self.k, "k (unless it is 'gap' or 'all')", 0, 2**62)  # type: ignore[arg-type]

    def _least_redundant(
        self, X: Any, columns: Array, y: Any, found: Screening, size: int | None
    ) -> list[int]:
        categories = self.coding_.categories_among(columns)
        terms = Terms.learnt(X, *checked_basis(self.degree, self.basis), categories, gaps=True)
        if isinstance(found, Relations):
            targets = rank_scores(found.outcome, 1).T
        else:
            targets = 1.0 * (encode(y, "y", X.shape[0])[0] == np.arange(found.groups.size)[:, None])
        return least_redundant(terms.of(X), terms.features, terms.orders, targets, size)

    def transform(self, X: Any) -> Any:
        """Return the features that are kept."""
        return super().transform(checked_sparse(X))

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.support_.copy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
