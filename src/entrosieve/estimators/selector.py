"""``ScoreSelector`` and ``score_func``."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from ..compute.arrays import Array, whole
from ..compute.sparse import checked_sparse
from ..screening.screen.method import screen
from .validation import TableEstimator


def score_func(X: Any, y: Any) -> tuple[Array, Array]:
    """Return each feature's importance and p-value, for ``SelectKBest``, ``SelectFdr`` and their kin."""
    found = screen(
        X, np.asarray(y) if hasattr(y, "iloc") else y, normalize=False
    )  # by position, as in scikit-learn
    return found.strength.copy(), found.pvalue.copy()


class ScoreSelector(SelectorMixin, TableEstimator):
    """Keep the features that ``screen`` ranks highest.

    Parameters
    ----------
    k
        How many, or "gap" for those before the ranking's largest gap, or "all".
    fdr
        Instead, keep those discovered at this false discovery rate; with a number ``k``, at most that many.
    degree, basis, n_jobs
        As in ``screen``, but on one thread by default.

    Attributes
    ----------
    screening_, scores_, pvalues_
        The result of ``screen`` on the training rows, and its importances and p-values.
    """

    def __init__(
        self,
        k: int | str = "gap",
        *,
        fdr: float | None = None,
        degree: int = 4,
        basis: str = "legendre",
        n_jobs: int | None = None,
    ) -> None:
        self.k = k
        self.fdr = fdr
        self.degree = degree
        self.basis = basis
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._validated(X, y, ensure_min_samples=2)
        check_classification_targets(y)
        if self.fdr is not None and not 0 < self.fdr <= 1:
            raise ValueError(f"fdr must lie in (0, 1], such as 0.05, not {self.fdr!r}")
        found = screen(X, y, self.degree, basis=self.basis, normalize=False, n_jobs=self.n_jobs or 1)
        self.screening_ = replace(found, features=getattr(self, "feature_names_in_", found.features))
        self.scores_, self.pvalues_ = found.strength, found.pvalue
        kept = found.ranking if self.fdr is None else found.ranking[found.qvalue[found.ranking] <= self.fdr]
        if self.k not in ("gap", "all"):
            kept = kept[: whole(self.k, "k (unless it is 'gap' or 'all')", 0, 2**62)]  # type: ignore[arg-type]
        elif self.k == "gap" and self.fdr is None:
            kept = kept[: found.gap]
        self.support_ = np.isin(np.arange(X.shape[1]), kept)
        return self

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
