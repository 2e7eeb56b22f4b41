"""Blocks of a matrix's columns, in the one form that the compiled loops read."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...compute.arrays import Array, constant
from ...compute.blocks import map_blocks, slices
from ...compute.jit import entry, paced
from ...compute.lanes import add_at, each, summed
from ...compute.sources import interpreted_as, leaf
from ...compute.sparse import is_sparse

BLOCK = 2**18  # values in a block that is cheap to cut: it then stays in cache
ROW_RUN = 48  # values of a row in a strip of a CSR matrix, which then repay the visit to that row
STRIPS = 4  # for each thread at least, which bounds the memory


class Columns(NamedTuple):
    """Column j holds ``values[starts[j]:starts[j + 1]]``, and zeros in the rows that it does not list.

    ``cells`` gives each value's cell of the design. If ``dense``, it is one list for all columns.
    """

    starts: Array
    values: Array
    cells: Array
    dense: bool


Reader = Callable[[], Columns]
Strip = Callable[[], list[Reader]]


@leaf
def longest_column(columns: Columns) -> int:
    longest = 0
    for j in range(columns.starts.size - 1):
        longest = max(longest, columns.starts[j + 1] - columns.starts[j])
    return longest


def relabelled(columns: Columns, values: Array, cells: Array) -> Columns:
    """Give other values, and each sample's cell, to a block in which every sample is a cell of its own."""
    if columns.dense:
        return Columns(columns.starts, values.ravel(), cells, True)
    return Columns(columns.starts, values.ravel(), _cells_of(columns.cells, cells), False)


def _cells_of(rows: Array, cells: Array) -> Array:
    found = np.empty(rows.size, np.int32)
    _look_up(constant(rows), constant(cells), found)
    return found


@entry
def _look_up(rows: Array, cells: Array, out: Array) -> None:
    for i in each(out.size):
        out[i] = cells[np.uint64(rows[i])]


def divided(columns: Columns, depth: Array, cells: Array) -> Columns:
    """Like ``relabelled``, with each value over its sample's depth."""
    if columns.dense:
        return relabelled(columns, columns.values.reshape(-1, depth.size) / depth, cells)
    out = columns._replace(values=np.empty_like(columns.values), cells=np.empty_like(columns.cells))
    _divide(columns, depth, cells, out)
    return out


@entry
def _divide(columns: Columns, depth: Array, cells: Array, out: Columns) -> None:
    for i in each(out.values.size):
        row = np.uint32(columns.cells[i])
        out.values[i], out.cells[i] = columns.values[i] / depth[row], cells[row]


def column_values(columns: Columns, column: int, samples: int) -> Array:
    """Return a whole column, where each sample is a cell of its own."""
    part, values = slice(*columns.starts[column : column + 2]), np.zeros(samples + 1)
    values[columns.cells if columns.dense else columns.cells[part]] = columns.values[part]
    return values[:-1]


def canonical(matrix: Any) -> Any:
    """Return a sparse matrix of numbers whose indices rise strictly."""
    if matrix.dtype.kind != "b" and _is_canonical(matrix.indptr, matrix.indices):
        return matrix
    matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape, copy=True)
    matrix.sum_duplicates()
    return matrix.astype(np.int8) if matrix.dtype.kind == "b" else matrix


def column_strips(matrix: Any, cells: Array, threads: int, widest: int) -> list[Strip]:
    """Return the strips of columns that are fetched together. Each gives its blocks, of at most ``widest`` columns."""
    if not is_sparse(matrix):
        step = min(max(BLOCK // len(matrix), 8 if len(matrix) < 2**20 else 1), widest)
        return [
            partial(list, [partial(_dense, matrix, part, cells)]) for part in slices(matrix.shape[1], step)
        ]
    matrix = canonical(matrix if matrix.nnz else matrix.tocsc())
    if matrix.format == "csc":
        edges = edges_of(matrix.indptr, BLOCK, widest)
        return [partial(list, [partial(_csc, matrix, first, stop, cells)]) for first, stop in pairwise(edges)]

    starts = np.zeros(matrix.shape[1] + 1, np.int64)
    _count_columns(matrix.indices[: matrix.indptr[-1]], starts[1:])
    starts = starts.cumsum()
    values = max(min(ROW_RUN * matrix.shape[0], starts[-1] // (STRIPS * threads)), BLOCK)
    edges = edges_of(starts, values, STRIPS * widest)
    # Where each row enters each strip. For a matrix of few values a row, that table outgrows the matrix.
    if edges.size * matrix.shape[0] > max(starts[-1] // 2, BLOCK):
        return column_strips(matrix.tocsc(), cells, threads, widest)
    cuts = np.empty((edges.size, matrix.shape[0]), np.int32)
    rows = slices(matrix.shape[0], -(-matrix.shape[0] // threads))
    list(
        map_blocks(
            lambda r: _cut_rows(matrix.indptr, matrix.indices, edges, cuts, r.start, r.stop), rows, threads
        )
    )
    return [
        partial(_csr, matrix, starts[first : stop + 1], first, cuts[k : k + 2], cells, widest)
        for k, (first, stop) in enumerate(pairwise(edges))
    ]


def edges_of(starts: Array, values: int, widest: int) -> Array:
    """Cut columns into blocks of about that many values."""
    edges = [0]
    while edges[-1] < starts.size - 1:
        fitting = int(np.searchsorted(starts, int(starts[edges[-1]]) + values, "right")) - 1
        edges.append(min(max(fitting, edges[-1] + 1), edges[-1] + widest))
    return np.array(edges)


def _as_floats(values: Array) -> Array:
    """Return a copy in double precision. Integers that it cannot tell apart are moved apart by ulps."""
    floats = np.array(values, float, order="C")
    if values.dtype.kind in "iu" and values.itemsize == 8 and np.abs(floats).max(initial=0) >= 2**53:
        distinct, which = np.unique(np.abs(values).astype(np.uint64), return_inverse=True)
        steps = np.arange(distinct.size)
        apart = np.maximum.accumulate(distinct.astype(float).view(np.int64) - steps) + steps
        floats = np.copysign(apart.view(float)[which].reshape(floats.shape), floats, order="C")
    return floats


def _dense(matrix: Array, part: slice, cells: Array) -> Columns:
    values = _as_floats(matrix[:, part].copy("K").T)  # a compact copy is turned within the cache
    return Columns(np.arange(len(values) + 1) * len(matrix), values.ravel(), cells, True)


def _csc(matrix: Any, first: int, stop: int, cells: Array) -> Columns:
    starts = matrix.indptr[first : stop + 1].astype(np.int64)
    rows, values = matrix.indices[starts[0] : starts[-1]], _as_floats(matrix.data[starts[0] : starts[-1]])
    return Columns(starts - starts[0], values, _cells_of(rows, cells), False)


def _csr(matrix: Any, starts: Array, first: int, cuts: Array, cells: Array, widest: int) -> list[Reader]:
    starts = starts - starts[0]
    bits = matrix.data.view(f"i{matrix.data.itemsize}")  # so that two compiled loops serve every type
    moved, tags = np.empty(starts[-1], bits.dtype), np.empty(starts[-1], np.int32)
    _gather(matrix.indptr, matrix.indices, bits, cuts, first, starts, cells, moved, tags)

    def block(first: int, stop: int) -> Columns:
        part = slice(starts[first], starts[stop])
        values = _as_floats(moved[part].view(matrix.dtype))
        return Columns(starts[first : stop + 1] - starts[first], values, tags[part], False)

    return [partial(block, *ends) for ends in pairwise(edges_of(starts, BLOCK, widest))]


@entry
def _is_canonical(pointers: Array, indices: Array) -> bool:
    """Say whether the indices rise strictly. SciPy's own flag can be stale, and asking sets it."""
    faults = 0
    for row in range(pointers.size - 1):
        line = indices[pointers[row] : pointers[row + 1]]
        later = line[1:]
        for i in each(later.size):
            faults += summed(later[i] <= line[i])
    return faults == 0


@entry
def _count_columns(indices: Array, counts: Array) -> None:
    counts[:] = 0
    for i in each(indices.size):
        add_at(counts, np.uint64(indices[i]), 1)


@entry
def _cut_rows(pointers: Array, indices: Array, edges: Array, cuts: Array, first: int, stop: int) -> None:
    for k in paced(stop - first):
        _search(indices[pointers[first + k] : pointers[first + k + 1]], edges, cuts[:, first + k])


@interpreted_as(lambda line, edges, out: np.copyto(out, np.searchsorted(line, edges)))
@leaf
def _search(line: Array, edges: Array, out: Array) -> None:
    at = 0
    for k in range(edges.size):
        while at + 8 <= line.size and line[at + 7] < edges[k]:
            at += 8
        while at < line.size and line[at] < edges[k]:
            at += 1
        out[k] = at


@entry
def _gather(
    pointers: Array,
    indices: Array,
    data: Array,
    cuts: Array,
    first: int,
    starts: Array,
    labels: Array,
    values: Array,
    tags: Array,
) -> int:
    touched, cursors = 0, starts.copy()
    for chunk in paced((labels.size + 63) // 64):
        rows = range(64 * chunk, min(64 * chunk + 64, labels.size))
        # Loads without branches overlap their cache misses; the result only keeps them from being dropped.
        for row in rows:
            start, last = pointers[row] + cuts[0, row], pointers[row] + cuts[1, row] - 1
            for at in (start, (start + last) >> 1, last):
                near = np.uint64(max(min(at, data.size - 1), 0))
                touched += indices[near] ^ data[near]
        for row in rows:
            label = labels[row]
            for entry_at in each(
                np.uint64(pointers[row] + cuts[0, row]), np.uint64(pointers[row] + cuts[1, row])
            ):
                column = np.uint64(indices[entry_at] - first)
                place = np.uint64(cursors[column])
                values[place], tags[place] = data[entry_at], label
                cursors[column] += 1
    return touched
