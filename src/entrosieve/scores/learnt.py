"""Score functions that are learnt from one sample and then applied to new values."""

from typing import Any, NamedTuple

import numpy as np

from ..compute.arrays import Array, constant
from ..compute.blocks import slices
from ..compute.jit import entry
from .orthonormal import fill_scores

BLOCK = 2**16


class Knots(NamedTuple):
    """Feature j has its distinct values at ``values[starts[j]:starts[j + 1]]``, and their scores in those columns."""

    starts: Array
    values: Array
    scores: Array


def _rows(X: Any, part: slice) -> Array:
    """Return some features as dense rows."""
    block = X[:, part]
    return np.array((block.toarray() if hasattr(block, "toarray") else block).T, float, order="C")


@entry
def _learn(ordered: Array, basis: int, start: int, sizes: Array, values: Array, scores: Array) -> int:
    counts = np.empty(ordered.shape[1])
    for j in range(len(ordered)):
        size = 0
        for value in ordered[j]:
            if not np.isnan(value):
                if size == 0 or value != values[start + size - 1]:
                    values[start + size], counts[size] = value, 0.0
                    size += 1
                counts[size - 1] += 1.0
        fill_scores(counts[:size], basis, len(scores), scores, start)
        sizes[j], start = size, start + size
    return start


def learn(X: Any, degree: int, basis: int) -> Knots:
    """Return the orthonormal scores of each column's distinct values."""
    X = X.tocsc() if hasattr(X, "tocsc") else X
    room = (
        X.nnz + X.shape[1] if hasattr(X, "nnz") else X.size
    )  # pages that ties leave unused are never touched
    sizes, values, scores, used = (
        np.zeros(X.shape[1] + 1, np.int64),
        np.empty(room),
        np.empty((degree, room)),
        0,
    )
    for part in slices(X.shape[1], BLOCK // X.shape[0]):
        rows = _rows(X, part)
        rows.sort()
        used = _learn(rows, basis, used, sizes[1:][part], values, scores)
    return Knots(sizes.cumsum(), values[:used], scores if used > 0.9 * room else scores[:, :used].copy())


@entry
def _interpolate(rows: Array, starts: Array, values: Array, scores: Array, out: Array) -> None:
    for j in range(len(rows)):
        first, count = starts[j], starts[j + 1] - starts[j]
        for i in range(rows.shape[1] if count > 1 else 0):
            value, low, span = rows[j, i], first, count - 1
            while span > 1:
                half = span >> 1
                low, span = low + half * (values[low + half] <= value), span - half
            if not np.isnan(value):
                along = min(max((value - values[low]) / (values[low + 1] - values[low]), 0.0), 1.0)
                for k in range(len(scores)):
                    out[j, k, i] = (1.0 - along) * scores[k, low] + along * scores[k, low + 1]


def scores_of(knots: Knots, X: Any) -> Array:
    """Return (samples, features x degree). Scores are linear between knots, flat beyond them, and 0 for NaN."""
    X = X.tocsc() if hasattr(X, "tocsc") else X
    out = np.zeros((X.shape[1], len(knots.scores), X.shape[0]))
    starts, values, scores = map(constant, knots)
    for part in slices(X.shape[1], BLOCK // X.shape[0]):
        _interpolate(_rows(X, part), starts[part.start :], values, scores, out[part])
    return out.reshape(-1, X.shape[0]).T
