"""Non-negative least squares inside compiled loops, where SciPy's cannot be called."""

import numpy as np

from ...compute.arrays import Array
from ...compute.jit import entry
from ...compute.lanes import each, highest, where
from ...compute.linalg import apply, combine, dot, orthogonalise, set_scaled, solve_transposed
from ...compute.sources import compiled, leaf


@leaf
def _rotate(a: Array, b: Array, cosine: float, sine: float) -> None:
    for i in each(a.size):
        a[i], b[i] = cosine * a[i] + sine * b[i], cosine * b[i] - sine * a[i]


@leaf
def _remove(gone: int, size: int, basis: Array, factor: Array, chosen: Array, values: Array) -> None:
    """Delete one column from the QR factors by Givens rotations."""
    for k in range(gone, size - 1):
        chosen[k], values[k] = chosen[k + 1], values[k + 1]
        set_scaled(factor[k, : k + 2], 1.0, factor[k + 1])
    for k in range(gone, size - 1):
        length = np.sqrt(factor[k, k] ** 2 + factor[k, k + 1] ** 2)
        cosine, sine = factor[k, k] / length, factor[k, k + 1] / length
        _rotate(factor[k : size - 1, k], factor[k : size - 1, k + 1], cosine, sine)
        _rotate(basis[k], basis[k + 1], cosine, sine)


@compiled
def nnls(matrix: Array, target: Array, enough: float, x: Array) -> tuple[float, int]:
    """Minimise ``|matrix @ x - target|`` over ``x >= 0`` by Lawson and Hanson's active set.

    Returns the squared residual and the number of positive entries. Stops early at a squared residual
    of ``enough``.
    """
    rows, bins = matrix.shape
    most = min(rows, bins)
    basis, factor = np.empty((most + 1, rows)), np.empty((most + 1, most + 1))
    chosen = np.empty(most + 1, np.int64)
    values, trial = np.empty(most + 1), np.empty(most + 1)
    residual, gradient, weight = np.empty(rows), np.empty(bins), np.empty(bins)
    weight[:] = 0.0
    for i in range(rows):
        for j in each(bins):
            weight[j] += matrix[i, j] ** 2
    largest = 0.0
    for j in each(bins):
        largest = highest(largest, weight[j])
    for j in each(bins):
        weight[j] = where(weight[j] > 1e-16 * largest, 1.0 / np.sqrt(weight[j]), 0.0)
    set_scaled(residual, 1.0, target)
    size = 0
    for _ in range(10 * bins + 20):
        left = dot(residual, residual)
        if size == most or left <= enough:
            break
        combine(residual, matrix, gradient)
        best, steepest = -1, 1e-11 * np.sqrt(left)
        for j in range(bins):
            if gradient[j] * weight[j] > steepest:
                best, steepest = j, gradient[j] * weight[j]
        if best < 0:
            break
        for i in each(rows):
            basis[size, i] = matrix[i, best]
        length = orthogonalise(basis[size], basis[:size], factor[size])
        if length * weight[best] < 1e-12 or dot(basis[size], residual) <= 0.0:
            weight[best] = 0.0
            continue
        set_scaled(basis[size], 1.0 / length, basis[size])
        factor[size, size], chosen[size], values[size] = length, best, 0.0
        size += 1
        while size:
            apply(basis[:size], target, trial)
            solve_transposed(factor, trial[:size])
            gone, step = -1, 1.0
            for k in range(size):
                if trial[k] <= 0.0 and values[k] <= step * (values[k] - trial[k]):
                    gone, step = k, values[k] / max(values[k] - trial[k], 1e-300)
            for k in range(size):
                values[k] = max(values[k] + step * (trial[k] - values[k]), 0.0)
            if gone < 0:
                break
            _remove(gone, size, basis, factor, chosen, values)
            size -= 1
        set_scaled(residual, 1.0, target)
        orthogonalise(residual, basis[:size], trial)
    x[:] = 0.0
    for k in range(size):
        x[chosen[k]] = values[k]
    return dot(residual, residual), size


@entry
def least_squares(matrix: Array, target: Array) -> float:
    """Return the squared residual alone."""
    return nnls(matrix, target, 0.0, np.empty(matrix.shape[1]))[0]
