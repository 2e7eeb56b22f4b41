"""Arrays that are not in memory."""

from typing import Any

import numpy as np

from .cluster import computed, is_dask
from .damage import reading_store
from .sparse import checked_sparse


def is_stored(matrix: Any) -> bool:
    """Say whether a matrix is Dask's, Zarr's, HDF5's or a backed sparse one of AnnData."""
    return type(matrix) is not np.ndarray and (
        is_dask(matrix)
        or type(matrix).__module__.split(".")[0] in ("zarr", "h5py")
        or (hasattr(matrix, "to_memory") and not hasattr(matrix, "obs"))
    )


def read_part(array: Any, part: Any) -> Any:
    """Return ``array[part]`` in memory."""
    if is_dask(array):
        (found,) = computed([array.map_blocks(checked_sparse, meta=array._meta)[part]], 1, "")
        return found
    with reading_store():
        return checked_sparse(array[part]) if is_stored(array) else array[part]


def in_memory(array: Any) -> Any:
    return read_part(array, slice(None)) if is_stored(array) else array
