"""Columns that are not measurements: categories, and identifiers."""

from typing import Any, Literal, NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...compute.names import IDENTIFIER, names_individuals

MOST_LEVELS = 100  # the rarer ones are pooled
COMMON = 5  # samples that give a level a place of its own; fewer in a small table
MANY = 20  # levels, past which a column's name can make it an identifier
FEW = 12  # levels, up to which words among numbers are grades such as "4+"


class Category(NamedTuple):
    """The common levels of a column. Two further codes stand for any other level, and for none."""

    levels: Array

    @classmethod
    def of(cls, column: Any, weights: Array | None = None) -> "Category":
        import pandas as pd

        codes, levels = pd.factorize(_spelt(column), sort=True)
        counts = np.bincount(codes + 1, weights, levels.size + 1)[1:]
        common = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        least = np.clip(counts.sum() // 20, 2, COMMON)
        return cls(np.asarray(levels, object)[np.sort(common[counts[common] >= least])])

    @property
    def names(self) -> Array:
        return np.array([*self.levels, "other levels", "gaps"], object)

    def codes(self, column: Any) -> Array:
        import pandas as pd

        words, size = _spelt(column), self.levels.size
        found = pd.Index(self.levels, object).get_indexer(words)
        return np.where(pd.isna(words), size + 1, np.where(found < 0, size, found))


def _spelt(column: Any) -> Array:
    """Return the values as text, so that 3, 3.0 and "3" are one level. A blank is a gap."""
    import pandas as pd

    codes, found = pd.factorize(column)
    words = [str(int(v) if isinstance(v, float) and v.is_integer() else v).strip() or None for v in found]
    return np.array([*words, None], object)[codes]


def _is_identifier(column: Any, is_text: bool) -> bool:
    name = column.name
    if not (is_text or names_individuals(name) or IDENTIFIER.fullmatch(str(name))):
        return False
    counts = column.value_counts().to_numpy()
    levels, size = np.count_nonzero(counts), counts.sum()
    if names_individuals(name) and levels > MANY:
        return True
    seldom_repeats = levels > MANY and counts[counts >= COMMON].sum() < 0.1 * size
    return bool((levels == size > 2) or (is_text and seldom_repeats))


def kind_of(column: Any) -> Literal["number", "category", "identifier"]:
    """Say what a series holds. Numbers that were saved as text are numbers, and so are ordered categories."""
    import pandas as pd

    if column.dtype.kind in "iufbmMc":
        return "identifier" if column.dtype.kind in "iu" and _is_identifier(column, False) else "number"
    if isinstance(column.dtype, pd.CategoricalDtype):
        if column.dtype.ordered:
            return "number"
    else:
        values = pd.to_numeric(column, errors="coerce")
        words = column[values.isna() & pd.notna(_spelt(column))]
        if not len(words):
            return (
                "identifier" if names_individuals(column.name) and _is_identifier(column, False) else "number"
            )
        is_graded = column.nunique() <= min(FEW, len(column) / 2) and not (values.dropna() % 1).any()
        if len(words) <= values.count() and not is_graded and not names_individuals(column.name):
            raise ValueError(
                f"column {column.name!r} is not numeric (row {words.index[0]} holds {words.iloc[0]!r}): "
                "correct that, or give the column the dtype 'category'"
            )
    return "identifier" if _is_identifier(column, True) else "category"


def values_of(column: Any) -> Array:
    """Return a series of numbers, in whichever way it holds them."""
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype):
        return np.where(column.cat.codes < 0, np.nan, column.cat.codes)
    if column.dtype.kind in "mM":
        times = column.to_numpy(column.dtype.base)
        return (times - np.zeros(1, times.dtype)) / np.timedelta64(1, "s")  # whatever its unit
    return pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)


def split_frame(frame: Any) -> tuple[Any, dict[int, Any], list[int]]:
    """Return a frame of numbers alone, the categories that stood in its columns of zeros, and the identifiers' places."""
    categories, identifiers, plain = {}, [], frame.copy(deep=False)
    for k, (name, dtype) in enumerate(zip(frame.columns, frame.dtypes, strict=True)):
        is_named = dtype.kind in "iu" and (names_individuals(name) or IDENTIFIER.fullmatch(str(name)))
        if dtype.kind in "iufbc" and not is_named:
            continue
        kind = kind_of(column := frame.iloc[:, k])
        if kind == "category":
            categories[k] = column
        identifiers += [k] * (kind == "identifier")
        plain.isetitem(k, values_of(column) if kind == "number" else np.zeros(len(frame)))
    return plain, categories, identifiers
