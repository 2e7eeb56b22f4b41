"""Score functions that are learnt from one sample and then applied to new values."""

from typing import Any, NamedTuple

import numpy as np

from ..compute.arrays import Array, constant
from ..compute.blocks import slices
from ..compute.jit import entry, paced
from ..compute.lanes import add_at, at_least, at_most, each, summed, where
from ..compute.progress import waiting
from ..compute.sources import interpreted_as, leaf
from .orthonormal import unit_scores
from .sorting import count_runs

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
def _learn(
    ordered: Array, weights: Array, basis: int, start: int, sizes: Array, values: Array, scores: Array
) -> int:
    counts, levels = np.empty(ordered.shape[1]), np.empty(ordered.shape[1], np.uint32)
    for j in paced(len(ordered)):
        known = 0
        for i in each(ordered.shape[1]):
            known += summed(ordered[j, i] == ordered[j, i])  # NaN sorts last
        size = count_runs(ordered[j, :known], 0, counts, levels)
        for i in each(known):
            values[start + np.int64(levels[i])] = ordered[j, i]
        if len(weights):
            counts[:size] = 0.0
            for i in each(known):
                add_at(counts, levels[i], weights[j, i])
        unit_scores(counts[:size], basis, scores, start)
        sizes[j], start = size, start + size
    return start


@waiting("Learning the scores")
def learn(X: Any, degree: int, basis: int, weights: Array | None = None) -> Knots:
    """Return the orthonormal scores of each column's distinct values. The rows' ``weights`` are positive."""
    X = X.tocsc() if hasattr(X, "tocsc") else X
    room = (
        X.nnz + X.shape[1] if hasattr(X, "nnz") else X.size
    )  # pages that ties leave unused are never touched
    sizes = np.zeros(X.shape[1] + 1, np.int64)
    values = np.empty(room)
    scores = np.empty((degree, room))
    used = 0
    for part in slices(X.shape[1], BLOCK // X.shape[0]):
        rows = _rows(X, part)
        ordered = np.empty((0, 0)) if weights is None else (weights / weights.min())[rows.argsort()]
        rows.sort()
        used = _learn(rows, ordered, basis, used, sizes[1:][part], values, scores)
    return Knots(sizes.cumsum(), values[:used], scores if used > 0.9 * room else scores[:, :used].copy())


@entry
def _interpolate(rows: Array, starts: Array, values: Array, scores: Array, out: Array) -> None:
    for j in paced(len(rows)):
        first, stop = starts[j], starts[j + 1]
        for i in each(rows.shape[1] if stop - first > 1 else 0):
            value = rows[j, i]
            low = first + _interval(values[first:stop], value)
            along = at_most(at_least((value - values[low]) / (values[low + 1] - values[low]), 0.0), 1.0)
            for k in range(len(scores)):
                between = (1.0 - along) * scores[k, low] + along * scores[k, low + 1]
                out[j, k, i] = where(np.isnan(value), 0.0, between)


@interpreted_as(lambda knots, value: np.searchsorted(knots[1:-1], value, "right"))
@leaf
def _interval(knots: Array, value: Any) -> Any:
    """Return which pair of neighbouring knots is nearest to holding a value."""
    low, span = 0, knots.size - 1
    while span > 1:
        half = span >> 1
        low, span = low + half * (knots[low + half] <= value), span - half
    return low


@waiting("Scoring")
def scores_of(knots: Knots, X: Any) -> Array:
    """Return (samples, features x degree). Scores are linear between knots, flat beyond them, and 0 for NaN."""
    X = X.tocsc() if hasattr(X, "tocsc") else X
    out = np.zeros((X.shape[1], len(knots.scores), X.shape[0]))
    starts, values, scores = map(constant, knots)
    for part in slices(X.shape[1], BLOCK // X.shape[0]):
        _interpolate(_rows(X, part), starts[part.start :], values, scores, out[part])
    return out.reshape(-1, X.shape[0]).T
