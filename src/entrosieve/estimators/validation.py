"""What the estimators accept: dense or sparse input, with NaN, and frames with words."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from ..compute.arrays import Array, unmasked
from ..compute.sparse import checked_sparse, is_sparse
from ..compute.stores import in_memory
from ..screening.matrices.containers import is_anndata
from .coding import Coding, as_frame


class TableEstimator(BaseEstimator):
    def _validated(
        self, X: Any, y: Any = "no_validation", weights: Array | None = None, **options: Any
    ) -> Any:
        if is_anndata(X):
            raise TypeError("estimators take a matrix or a data frame: pass adata.X, or one of its layers")
        if np.ma.is_masked(y) or (
            isinstance(y, list | pd.Series | np.ndarray)
            and np.asarray(y).dtype.kind in "OU"
            and np.any(pd.isna(np.asarray(y, object)))
        ):
            raise ValueError("y has missing labels: leave those samples out")
        X = in_memory(X)
        frame = None if np.ma.isMaskedArray(X) else as_frame(X)
        if options.get("reset", True):
            self.coding_ = Coding.of(frame, weights)
        elif frame is None and any(self.coding_) and np.ndim(X) == 2:
            frame = pd.DataFrame(X.toarray() if is_sparse(X) else X)
        if frame is not None and (
            any(self.coding_) or any(kind.kind not in "iufbc" for kind in frame.dtypes)
        ):
            validate_data(self, frame, skip_check_array=True, reset=options.get("reset", True))
            X = self.coding_.numbers(frame)
        X = unmasked(X) if np.ma.isMaskedArray(X) else checked_sparse(X)
        formats, kinds = ["csc", "csr"], [np.float64, np.float32]
        return validate_data(
            self, X, y, accept_sparse=formats, dtype=kinds, ensure_all_finite="allow-nan", **options
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags
