"""Score functions of mid-ranks that are orthonormal on the sample (Eq. 3 of the 2012 paper).

Each basis is a family of polynomials in a transform of the mid-rank u: of u itself for Legendre, of
``-cos(pi u)`` for cosine, and of the normal quantile for Hermite. Leading coefficients are positive.
"""

import math

import numpy as np

from ..compute.arrays import Array, whole
from ..compute.jit import entry
from ..compute.lanes import each, final, running, sum_of_products
from ..compute.linalg import add_scaled, dot, set_scaled
from ..compute.sources import leaf

BASES = ("legendre", "cosine", "hermite")
LEGENDRE, COSINE, HERMITE = range(3)
MAX_DEGREE = 16


def checked_basis(degree: int, basis: str) -> tuple[int, int]:
    """Return the degree and the basis' number."""
    if str(basis).lower() not in BASES:
        raise ValueError(f"basis must be one of {', '.join(BASES)}, not {basis!r}")
    return whole(degree, "degree", 1, MAX_DEGREE), BASES.index(basis.lower())


@entry
def _fill_legendre(u: Array, out: Array) -> None:
    for j in range(len(out)):
        rise, fall = math.sqrt(4.0 * (j + 1) ** 2 - 1) / (j + 1), j / math.sqrt(max(4.0 * j * j - 1, 1.0))
        for i in each(u.size):
            last, before = out[j - 1, i] if j > 0 else 1.0, out[j - 2, i] if j > 1 else 1.0
            out[j, i] = rise * ((2.0 * u[i] - 1.0) * last - fall * before)


def legendre(u: Array, degree: int) -> Array:
    """Return the Legendre polynomials 1 to ``degree``, orthonormal on [0, 1], along a new last axis."""
    out = np.empty((degree, np.size(u)))
    _fill_legendre(np.array(u, float).ravel(), out)
    return out.T.reshape(*np.shape(u), degree)


@leaf
def _normal_quantile(u: float) -> float:
    tail = min(u, 1.0 - u)
    x = math.sqrt(-2.0 * math.log(2.0 * tail))  # an upper bound, from which Newton's steps descend
    for _ in range(5):
        beyond = 0.5 * math.erfc(x / math.sqrt(2.0))
        x += math.log(beyond / tail) * beyond * math.sqrt(2.0 * math.pi) * math.exp(0.5 * x * x)
    return x if u > 0.5 else -x


@leaf
def _weighted(counts: Array, a: Array, b: Array) -> float:
    total = 0.0
    for i in each(counts.size):
        total += sum_of_products(counts[i] * a[i], b[i])
    return total


@leaf
def fill_scores(counts: Array, basis: int, degree: int, scores: Array, start: int) -> tuple[int, float]:
    """Write the scores of the distinct values, which occur ``counts`` times, from column ``start`` on.

    Returns how many scores exist (the other rows are zero) and the standard deviation of u. Arnoldi's
    process stays orthonormal where nearly all values are tied, and a Gram matrix is singular.
    """
    levels, size = counts.size, 0.0
    x = scores[0, start : start + levels]
    for i in each(levels):
        size = running(size, counts[i])
        x[i] = size - 0.5 * counts[i]
    size = final(size)
    inverse = 1.0 / max(size, 1.0)
    for i in each(levels):
        x[i] = (x[i] - 0.5 * size) * inverse
    spread = math.sqrt(_weighted(counts, x, x) * inverse)
    if basis != LEGENDRE:
        for i in range(levels):
            x[i] = math.sin(math.pi * x[i]) if basis == COSINE else _normal_quantile(x[i] + 0.5)
    found = max(min(degree, levels - 1), 0)
    for j in range(found):
        row = scores[j, start : start + levels]
        if j:
            last = scores[j - 1, start : start + levels]
            for i in each(levels):
                row[i] = x[i] * last[i]
        norm = 1.0
        for again in range(3):
            # In exact arithmetic only the last two scores count; after a large cancellation all do.
            removed = 0.0
            for k in range(0 if again else max(j - 2, 0), j):
                other = scores[k, start : start + levels]
                along = _weighted(counts, row, other) * inverse
                add_scaled(row, -along, other)
                removed += along * along
            if again or j < 2:
                mean = dot(counts, row) * inverse
                for i in each(levels):
                    row[i] -= mean
                removed += mean * mean
            norm = _weighted(counts, row, row) * inverse
            if norm > 1e-2 * removed and (again or j < 4):
                break
        set_scaled(row, 1.0 / np.sqrt(norm), row)
    for j in range(found, len(scores)):
        for i in each(start, start + levels):
            scores[j, i] = 0.0
    return found, spread


@entry
def scores_of_counts(counts: Array, basis: int, scores: Array) -> int:
    """``fill_scores`` for Python: fill every row that has a score, and return how many do."""
    return fill_scores(counts, basis, len(scores), scores, 0)[0]
