"""Dask, for arrays that bring it with them. Nothing is imported until one does."""

from collections.abc import Iterator, Sequence
from typing import Any

from .blocks import slices, with_progress


def is_dask(array: Any) -> bool:
    return hasattr(array, "__dask_graph__") and hasattr(array, "to_delayed")


def computed(tasks: Sequence[Any], wave: int, title: str) -> Iterator[Any]:
    """Yield the values of delayed tasks in order, computing ``wave`` at a time on the user's scheduler."""
    import dask

    values = (value for part in slices(len(tasks), wave) for value in dask.compute(*tasks[part]))
    return with_progress(values, len(tasks), title)


def shared(value: Any) -> Any:
    """Wrap a value so that a graph holds it once, however many tasks use it."""
    import dask

    return dask.delayed(value, traverse=False, pure=False)
