"""Pandas objects carry names for their rows. Where two have them, the names pair the rows, not their places."""

from typing import Any


def index_of_rows(values: Any) -> Any:
    """Return the index of a pandas series or frame, and None for anything else."""
    return values.index if hasattr(values, "iloc") else None


def _is_default(index: Any) -> bool:
    """Say whether an index only counts the rows, as that of pandas or AnnData does when given no names."""
    if index.dtype.kind in "iu":
        return index.equals(type(index)(range(len(index))))
    return all(name == str(k) for k, name in enumerate(index))


def aligned(values: Any, index: Any, name: str, owner: str) -> Any:
    """Return ``values`` in the order of ``index``, which names the rows of ``owner``, if both have names."""
    own = index_of_rows(values)
    if own is None or index is None or own.equals(index):
        return values
    by_position = f"or pass {name}.to_numpy() to take it in order"
    unnamed = len(own) == len(index) and (_is_default(own) or _is_default(index))
    if own.inferred_type != index.inferred_type:  # AnnData spells numbers as text
        own, index = own.map(str), index.map(str)
    if own.equals(index):
        return values
    if unnamed:
        if own.is_unique and index.is_unique and own.isin(index).all():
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
