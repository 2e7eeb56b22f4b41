"""The names of rows: the columns that hold them, and how they pair the rows of two pandas objects."""

import re
from typing import Any

import numpy as np

ID_SUFFIX = re.compile(r"(?i:(.*[_ .])?id)|.*[a-z]I[Dd]")
IDENTIFIER = re.compile(
    r"((sample|patient|subject|cell|gene|probe|feature)\W?_?)?(id|name|no\.?|number)|sample|gene|entrez.*|index|row_?names?|unnamed: 0",
    re.IGNORECASE,
)
INDIVIDUAL = re.compile(
    r"(patient|subject|participant|donor|animal|mouse|person|individual)\W?_?(id|no\.?|number)?",
    re.IGNORECASE,
)


def names_individuals(name: Any) -> bool:
    return isinstance(name, str) and bool(ID_SUFFIX.fullmatch(name) or INDIVIDUAL.fullmatch(name))


def index_of_rows(values: Any) -> Any:
    """Return the index of a pandas series or frame, and None for anything else."""
    return values.index if hasattr(values, "iloc") else None


def _is_default(index: Any) -> bool:
    """Say whether an index only counts the rows, as that of pandas or AnnData does when given no names."""
    if index.dtype.kind in "iuf":
        return bool((index == np.arange(len(index))).all())
    return all(name == str(k) for k, name in enumerate(index))


def aligned(values: Any, index: Any, name: str, owner: str) -> Any:
    """Return ``values`` in the order of ``index``, which names the rows of ``owner``, if both have names."""
    own = index_of_rows(values)
    if own is None or index is None or own.equals(index):
        return values
    by_position = f"or pass {name}.to_numpy() to take it in order"
    unnamed = len(own) == len(index) and (_is_default(own) or _is_default(index))
    if (own.dtype.kind in "iuf") != (index.dtype.kind in "iuf"):  # AnnData spells numbers as text
        own, index = own.map(str), index.map(str)
    if own.equals(index):
        return values
    if unnamed:
        # Row numbers out of order, from 0 or from 1, are those of a table that was shuffled.
        other = index if _is_default(own) else own
        from_one = (
            other.dtype.kind in "iuf"
            and not other.is_monotonic_increasing
            and _is_default(other.sort_values() - 1)
        )
        if from_one or (own.is_unique and index.is_unique and own.isin(index).all()):
            raise ValueError(
                f"{name} and {owner} number their rows alike but in another order, so it is not clear which rows "
                f"belong together: give both the same index with .loc, {by_position}"
            )
        return values
    if not own.is_unique:
        raise ValueError(
            f"{name} has the index {own[own.duplicated()].tolist()[0]!r} more than once, so it cannot be matched to "
            f"{owner}: give both the same index, {by_position}"
        )
    places = own.get_indexer(index)
    if (places < 0).any():
        raise ValueError(
            f"the index of {name} lacks {(places < 0).sum():,} of the {len(index):,} names in {owner}, such as "
            f"{index[places < 0].tolist()[0]!r}: give both the same names, {by_position}"
        )
    return values.iloc[places]


def aligned_to(values: Any, sides: list[Any], name: str, owner: str) -> Any:
    """Like ``aligned``, with an index for the rows and one for any columns."""
    if index_of_rows(values) is None:
        return values
    values = aligned(values, sides[0], name, owner)
    return values if values.ndim == 1 else aligned(values.T, sides[-1], name, owner).T
