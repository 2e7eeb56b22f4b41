"""Sparse matrices from outside. SciPy's routines and ours trust their indices, so these are checked first."""

from typing import Any

import numpy as np


def is_sparse(matrix: Any) -> bool:
    return hasattr(matrix, "tocsr")


def checked_sparse(matrix: Any, name: str = "X") -> Any:
    """Return the argument, unless it is a sparse matrix whose indices or pointers lead outside it."""
    if not is_sparse(matrix) or len(matrix.shape) != 2:
        return matrix
    kind, (rows, columns) = matrix.format, matrix.shape
    if kind == "coo":
        if not matrix.row.size == matrix.col.size == matrix.data.size:
            raise _damaged(name, "it has not as many indices as values")
        _check_indices(matrix.row, rows, "row", name)
        _check_indices(matrix.col, columns, "column", name)
    elif kind in ("csr", "csc", "bsr"):
        if kind == "bsr":
            rows, columns = rows // matrix.blocksize[0], columns // matrix.blocksize[1]
        lines, length, side = (columns, rows, "row") if kind == "csc" else (rows, columns, "column")
        check_pointers(matrix.indptr, lines, min(len(matrix.indices), len(matrix.data)), name)
        _check_indices(matrix.indices[: matrix.indptr[-1]], length, side, name)
    elif kind == "lil":
        checked_sparse(matrix.tocsr(), name)
    return matrix


def check_pointers(pointers: np.ndarray, lines: int, values: int, name: str) -> None:
    if (
        pointers.shape != (lines + 1,)
        or pointers[0] != 0
        or pointers[-1] > values
        or (pointers[1:] < pointers[:-1]).any()
    ):
        raise _damaged(name, f"indptr must be {lines + 1:,} numbers that rise from 0 to at most {values:,}")


def _check_indices(indices: np.ndarray, length: int, side: str, name: str) -> None:
    if indices.dtype.kind not in "iu":
        raise _damaged(name, f"its {side} indices are not whole numbers")
    # Without a sign, a negative index is a huge one, so one pass finds both faults.
    unsigned = indices.view(indices.dtype.str.replace("i", "u"))
    if indices.size and unsigned.max() >= min(length, np.iinfo(indices.dtype).max + 1):
        raise _damaged(
            name, f"it has the {side} index {indices[unsigned.argmax()]:,}, outside 0 to {length - 1:,}"
        )


def _damaged(name: str, fault: str) -> ValueError:
    return ValueError(
        f"{name} is a damaged sparse matrix: {fault}. Build it again, with indices that count from 0"
    )
