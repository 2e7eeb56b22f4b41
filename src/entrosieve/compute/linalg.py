"""Linear algebra for compiled loops, on matrices so small that a LAPACK call costs more than the work.

Vectors are rows, so that every inner loop runs over contiguous memory.
"""

import numpy as np

from .arrays import Array
from .lanes import each, summed
from .sources import compiled, interpreted_as, leaf

BLAS_WORK = 12_000  # multiplications above which BLAS wins


@interpreted_as(lambda a, b: a.dot(b[: a.size]))
@leaf
def dot(a: Array, b: Array) -> float:
    """Return the inner product over the length of ``a``."""
    total = 0.0
    for i in range(a.size):
        total += a[i] * b[i]
    return total


@leaf
def sum_of(values: Array) -> float:
    total = 0.0
    for i in each(values.size):
        total += summed(values[i])
    return total


@leaf
def add_scaled(target: Array, factor: float, source: Array) -> None:
    for i in each(target.size):
        target[i] += factor * source[i]


@leaf
def set_scaled(target: Array, factor: float, source: Array) -> None:
    for i in each(target.size):
        target[i] = factor * source[i]


@interpreted_as(lambda weights, rows, out: np.matmul(weights, rows[: weights.size, : out.size], out=out))
@leaf
def combine(weights: Array, rows: Array, out: Array) -> None:
    """Set ``out = weights @ rows[:len(weights), :len(out)]``."""
    for i in range(out.size):
        out[i] = 0.0
    last = weights.size - 1
    for k in range(0, weights.size, 4):  # four rows a pass; past the last, their weight is zero
        p, q, r = min(k + 1, last), min(k + 2, last), min(k + 3, last)
        a, b, c, d = weights[k], weights[p] * (p > k), weights[q] * (q > p), weights[r] * (r > q)
        first, second, third, fourth = rows[k], rows[p], rows[q], rows[r]
        for i in range(out.size):
            out[i] += a * first[i] + b * second[i] + c * third[i] + d * fourth[i]


@interpreted_as(lambda rows, x, out: np.matmul(rows[:, : x.size], x, out=out[: len(rows)]))
@leaf
def apply(rows: Array, x: Array, out: Array) -> None:
    """Set ``out[:len(rows)] = rows[:, :len(x)] @ x``."""
    blocked = len(rows) - len(rows) % 4
    for k in range(0, blocked, 4):
        a = b = c = d = 0.0
        for i in range(x.size):
            a += rows[k, i] * x[i]
            b += rows[k + 1, i] * x[i]
            c += rows[k + 2, i] * x[i]
            d += rows[k + 3, i] * x[i]
        out[k], out[k + 1], out[k + 2], out[k + 3] = a, b, c, d
    for k in range(blocked, len(rows)):
        out[k] = dot(x, rows[k])


@compiled
def _large_products(a: Array, b: Array, out: Array) -> None:
    full = np.dot(a, b.T)
    for i in range(len(a)):
        set_scaled(out[i, : len(b)], 1.0, full[i])


@interpreted_as(lambda a, b, out, lower: np.matmul(a, b.T, out=out[: len(a), : len(b)]))
@leaf
def products(a: Array, b: Array, out: Array, lower: bool) -> None:
    """Set the top left of ``out`` to ``a @ b.T``; with ``lower``, only its lower triangle is sure."""
    if a.size * len(b) > BLAS_WORK:
        _large_products(a, b, out)
    else:
        for i in range(len(a)):
            apply(b[: (i | 3) + 1] if lower else b, a[i], out[i])


@interpreted_as(lambda rows, out: np.einsum("ij,ij->i", rows, rows, out=out[: len(rows)]))
@leaf
def squared_norms(rows: Array, out: Array) -> None:
    for k in range(len(rows)):
        out[k] = dot(rows[k], rows[k])


@interpreted_as(lambda rows, unit: np.subtract(rows, np.outer(rows @ unit, unit), out=rows))
@leaf
def remove_direction(rows: Array, unit: Array) -> None:
    """Remove from each row its part along a unit vector."""
    for k in range(len(rows)):
        add_scaled(rows[k], -dot(unit, rows[k]), unit)


def _by_products(x: Array, basis: Array, coefficients: Array) -> None:
    coefficients[: len(basis)] += (along := basis @ x)
    x -= along @ basis


@interpreted_as(_by_products)
@leaf
def _remove_span(x: Array, basis: Array, coefficients: Array) -> None:
    for k in range(len(basis)):
        along = dot(x, basis[k])
        coefficients[k] += along
        add_scaled(x, -along, basis[k])


@leaf
def orthogonalise(x: Array, basis: Array, coefficients: Array) -> float:
    """Remove from ``x`` its part along the orthonormal ``basis``, twice, and return the norm left."""
    coefficients[: len(basis)] = 0.0
    for _ in range(2):
        _remove_span(x, basis, coefficients)
    return np.sqrt(dot(x, x))


@interpreted_as(lambda rows, basis: [np.subtract(rows, rows @ basis.T @ basis, out=rows) for _ in range(2)])
@compiled
def remove_span(rows: Array, basis: Array) -> None:
    """Like ``orthogonalise``, for many rows."""
    if rows.size * len(basis) > BLAS_WORK:
        for _ in range(2):
            rows -= np.dot(np.dot(rows, basis.T), basis)
    else:
        unused = np.empty(len(basis))
        for k in range(len(rows)):
            orthogonalise(rows[k], basis, unused)


@leaf
def cholesky(matrix: Array, size: int) -> bool:
    """Overwrite the leading lower triangle with its Cholesky factor, if it has one. The upper is scratch."""
    for j in range(size):
        row = matrix[j, :j]
        pivot = matrix[j, j] - dot(row, row)
        if not pivot > 0.0:
            return False
        matrix[j, j] = np.sqrt(pivot)
        inverse = 1.0 / matrix[j, j]
        known = matrix[j, j + 1 : size]
        apply(matrix[j + 1 : size], row, known)
        below = matrix[j + 1 : size, j]
        for i in each(known.size):
            below[i] = (below[i] - known[i]) * inverse
    return True


def _by_blas(lower: Array, x: Array, transposed: bool) -> None:
    from scipy.linalg.blas import dtrsv

    if x.size:
        x[:] = dtrsv(lower[: x.size, : x.size].T, x, trans=not transposed)


@interpreted_as(lambda lower, x: _by_blas(lower, x, transposed=False))
@leaf
def solve_lower(lower: Array, x: Array) -> None:
    """Overwrite ``x`` with the solution of ``lower @ y = x``."""
    for i in range(x.size):
        x[i] = (x[i] - dot(x[:i], lower[i])) / lower[i, i]


@interpreted_as(lambda lower, x: _by_blas(lower, x, transposed=True))
@leaf
def solve_transposed(lower: Array, x: Array) -> None:
    """Overwrite ``x`` with the solution of ``lower.T @ y = x``."""
    for i in range(x.size - 1, -1, -1):
        x[i] /= lower[i, i]
        add_scaled(x[:i], -x[i], lower[i])
