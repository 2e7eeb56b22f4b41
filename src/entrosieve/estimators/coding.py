"""A frame's words as numbers, in the same way when fitting and afterwards."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..compute.arrays import Array
from ..screening.matrices.categories import Category, split_frame, values_of
from ..screening.matrices.containers import as_pandas


def as_frame(X: Any) -> pd.DataFrame | None:
    """Return a frame, or an array that holds words, as a pandas frame."""
    if hasattr(X, "columns"):
        return as_pandas(X)
    values = np.array(X, object) if isinstance(X, list) else X
    may_hold_words = isinstance(values, np.ndarray) and values.ndim == 2 and values.dtype.kind in "OUT"
    if may_hold_words and any(isinstance(value, str) for value in values.flat):
        return pd.DataFrame(values).infer_objects()
    return None


class Coding(NamedTuple):
    """By position: the categories, the levels of the ordered ones, and the identifiers, which become zeros."""

    categories: dict[int, Category]
    orders: dict[int, pd.Index]
    identifiers: list[int]

    @classmethod
    def of(cls, frame: pd.DataFrame | None, weights: Array | None = None) -> "Coding":
        if frame is None:
            return cls({}, {}, [])
        _, words, identifiers = split_frame(frame)
        orders = {
            k: kind.categories for k, kind in enumerate(frame.dtypes) if getattr(kind, "ordered", False)
        }
        return cls({k: Category.of(column, weights) for k, column in words.items()}, orders, identifiers)

    def categories_among(self, columns: Array) -> list[int]:
        """Return the places among these columns of those that are categories."""
        return np.flatnonzero(np.isin(columns, list(self.categories))).tolist()

    def level(self, column: int, code: float) -> str:
        return "gaps" if np.isnan(code) else self.categories[column].names[int(code)]

    def numbers(self, frame: pd.DataFrame) -> pd.DataFrame:
        out, special = frame.copy(deep=False), {*self.categories, *self.orders, *self.identifiers}
        for k, dtype in enumerate(frame.dtypes):
            if k in special or dtype.kind not in "iufbc":
                out.isetitem(k, self._numbers_of(k, frame.iloc[:, k]))
        return out

    def _numbers_of(self, k: int, column: pd.Series) -> Array:
        if k in self.identifiers:
            return np.zeros(len(column))
        if k in self.categories:
            return self.categories[k].codes(column)
        if k in self.orders:
            places = self.orders[k].get_indexer(column.astype(object))
            return np.where(places < 0, np.nan, places)
        values = values_of(column.astype(object) if hasattr(column, "cat") else column)
        if len(words := column[np.isnan(values) & column.notna() & (column.astype(str).str.strip() != "")]):
            raise ValueError(
                f"column {column.name!r} held numbers when fitting, but now holds {words.iloc[0]!r}"
            )
        return values
