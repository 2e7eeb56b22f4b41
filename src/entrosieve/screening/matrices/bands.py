"""Matrices on disk or in Dask, as bands of whole columns that fit in memory."""

import tempfile
import weakref
from collections.abc import Callable, Iterator
from functools import reduce
from itertools import pairwise
from typing import Any

import numpy as np

from ...compute.arrays import Array, unmasked
from ...compute.blocks import slices
from ...compute.cluster import computed, is_dask, shared
from ...compute.progress import with_progress
from ...compute.sparse import check_pointers, checked_sparse, is_sparse
from ...compute.stores import in_memory, read_part
from .columns import edges_of

BAND_VALUES = 2**24  # stored values in memory at a time


def _joined(pieces: list[list[Any]]) -> Any:
    """Return one matrix from a grid of pieces."""
    if not any(is_sparse(piece) for row in pieces for piece in row):
        return np.block(pieces)
    from scipy import sparse

    return sparse.vstack(
        [sparse.hstack(list(map(sparse.csc_array, row)), format="csc") for row in pieces], format="csc"
    )


class Bands:
    """``map(work, title)`` yields ``work(band)`` for each band, from left to right."""

    shape: tuple[int, int]
    _matrix: Any
    threads: int | None = None  # for the work on one band, where that is not the user's to choose

    def map(self, work: Callable[[Any], Any], title: str) -> Iterator[Any]:
        raise NotImplementedError

    def take(self, features: Array) -> Any:
        """Return a few columns in memory."""
        raise NotImplementedError

    def rows(self, runs: list[slice]) -> Any:
        """Return a few runs of rows in memory."""
        if getattr(self._matrix, "format", None) == "csc":
            return _joined([list(self.map(lambda band: band[np.r_[*runs]], ""))])
        return _joined([[_by_column(read_part(self._matrix, run))] for run in runs])


class Stored(Bands):
    """A CSC matrix on disk is read as it lies. Any other is first turned, once, into a temporary file."""

    def __init__(self, matrix: Any) -> None:
        from scipy import sparse

        self.shape, self._matrix = matrix.shape, matrix
        self._chunks: list[tuple[int, Array, int, np.dtype[Any]]] = []
        kind = getattr(matrix, "format", None)
        pointers = (
            np.asarray(in_memory(matrix.group["indptr"]), np.int64)
            if kind
            else np.arange(self.shape[0] + 1) * self.shape[1]
        )
        if kind:
            values = min(matrix.group[name].shape[0] for name in ("data", "indices"))
            check_pointers(pointers, self.shape[kind == "csc"], values, "X")
        if kind != "csc":
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
            parts = list(pairwise(edges_of(pointers, BAND_VALUES // 2, self.shape[0]).tolist()))
            for first, stop in with_progress(parts, len(parts), "Reading"):
                chunk = sparse.csc_array(read_part(matrix, slice(first, stop)))
                self._chunks.append(
                    (stop - first, chunk.indptr.astype(np.int64), self._file.tell(), chunk.dtype)
                )
                self._file.write(chunk.indices.astype(np.int32, copy=False))
                self._file.write(chunk.data)
            pointers = np.sum([starts for _, starts, _, _ in self._chunks], axis=0)
        self._edges = edges_of(pointers, BAND_VALUES, self.shape[1]).tolist()

    def _columns(self, first: int, stop: int) -> Any:
        from scipy import sparse

        if not self._chunks:
            return read_part(self._matrix, (slice(None), slice(first, stop)))
        pieces = []
        for rows, starts, offset, kind in self._chunks:
            count = starts[stop] - starts[first]
            indices = self._read(offset + 4 * starts[first], count, np.dtype(np.int32))
            values = self._read(offset + 4 * starts[-1] + kind.itemsize * starts[first], count, kind)
            pointers = (starts[first : stop + 1] - starts[first]).astype(np.int32)
            pieces.append(sparse.csc_array((values, indices, pointers), shape=(rows, stop - first)))
        return sparse.vstack(pieces, format="csc")

    def _read(self, offset: int, count: int, kind: np.dtype[Any]) -> Array:
        self._file.seek(offset)
        return np.frombuffer(self._file.read(count * kind.itemsize), kind)

    def map(self, work: Callable[[Any], Any], title: str) -> Iterator[Any]:
        return with_progress(
            (work(self._columns(*ends)) for ends in pairwise(self._edges)), len(self._edges) - 1, title
        )

    def take(self, features: Array) -> Any:
        return _joined([[self._columns(int(j), int(j) + 1) for j in features]])


def _by_column(block: Any) -> Any:
    return checked_sparse(block).tocsc() if is_sparse(block) else unmasked(block)


def _cut(block: Any, columns: Any) -> Any:
    return block[:, columns].copy()


def _on_band(work: Callable[[Any], Any], pieces: list[list[Any]]) -> Any:
    return work(_joined(pieces))


class Distributed(Bands):
    """Dask cuts each chunk by band and brings a band's pieces together on one worker."""

    threads = 1

    def __init__(self, array: Any) -> None:
        import dask

        if np.isnan(array.shape).any():
            raise ValueError("this Dask array's chunk sizes are unknown: call compute_chunk_sizes() first")
        self.shape, self._matrix, self._starts = array.shape, array, np.cumsum((0, *array.chunks[1]))
        self._blocks = [[dask.delayed(_by_column)(block) for block in row] for row in array.to_delayed()]
        room = BAND_VALUES * (8 if is_sparse(array._meta) else 1) // self.shape[0]
        self._width = max(min(room, -(-self.shape[1] // 8)), 1)

    def _pieces(self, part: slice) -> list[list[Any]]:
        import dask

        touched = range(
            np.searchsorted(self._starts, part.start, "right") - 1, np.searchsorted(self._starts, part.stop)
        )
        local = {
            k: slice(int(max(part.start - self._starts[k], 0)), int(part.stop - self._starts[k]))
            for k in touched
        }
        return [[dask.delayed(_cut)(row[k], columns) for k, columns in local.items()] for row in self._blocks]

    def map(self, work: Callable[[Any], Any], title: str) -> Iterator[Any]:
        import dask

        portable = shared(work)
        tasks = [
            dask.delayed(_on_band)(portable, self._pieces(part))
            for part in slices(self.shape[1], self._width)
        ]
        return computed(tasks, len(tasks), title)  # in one go, so that each chunk is made once

    def take(self, features: Array) -> Any:
        import dask

        tasks = [dask.delayed(_joined)(self._pieces(slice(j, j + 1))) for j in features.tolist()]
        return _joined([list(computed(tasks, len(tasks), ""))])


def as_bands(matrix: Any) -> Any:
    """Return a matrix that is in memory or memory-mapped as it is, and any other as Bands."""
    if isinstance(matrix, np.ndarray) or is_sparse(matrix):
        return matrix
    return Distributed(matrix) if is_dask(matrix) else Stored(matrix)


def _dense(matrix: Any) -> Array:
    return matrix.toarray() if is_sparse(matrix) else np.asarray(matrix)


def take_columns(matrix: Any, features: Array) -> Array:
    return _dense(matrix.take(features) if isinstance(matrix, Bands) else matrix[:, features])


def take_rows(matrix: Any, runs: list[slice]) -> Array:
    rows = matrix.rows(runs) if isinstance(matrix, Bands) else matrix[np.r_[*runs] if runs[1:] else runs[0]]
    return _dense(rows).astype(float, copy=False)


def joined_over(matrix: Any, join: np.ufunc, work: Callable[[Any], Array], title: str) -> Array:
    """Return ``work`` of a matrix in memory, or join that of each band."""
    return reduce(join, matrix.map(work, title)) if isinstance(matrix, Bands) else work(matrix)
