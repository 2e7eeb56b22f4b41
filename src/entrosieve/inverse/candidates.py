"""What a selection may choose from, and the user's rule for when it stops."""

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array, constant, numbers, positive, whole
from . import path
from .problem import PRECISION, Problem


def precision_for(size: int | None, tolerance: float | None, indices: ArrayLike | None) -> float:
    """Return how finely to compress: a stop that the user sets may lie far below any noise."""
    return PRECISION if size is tolerance is indices is None else 1e-14


def norm_unit(problem: Problem) -> Array:
    """Return the user's norm of a residual whose compressed norm is 1."""
    weights = problem.compression.weights
    return problem.unit / np.sqrt(weights @ weights / problem.compression.count)


def candidates_of(problem: Problem) -> path.Candidates:
    """Describe the kernel's rows, less their means, in a basis of the few directions that they span."""
    compression = problem.compression
    matrix = compression.matrix
    span, triangle = np.linalg.qr((matrix - matrix.mean(axis=1, keepdims=True)).T)
    coordinates = compression.expand(triangle)
    norms = np.sqrt(np.einsum("ij,ij->j", coordinates, coordinates))
    # Rows this far below the others are not resolved by the compression.
    coordinates /= np.where(norms > 1e-7 * max(norms.max(), 1e-5), norms, np.inf)
    left, right = (*problem.model.factors, np.ones((1, 1)))[:2]
    return path.Candidates(
        constant(left), constant(right), np.ascontiguousarray(span.T), np.ascontiguousarray(coordinates.T)
    )


def stopping_rule(
    problem: Problem, rank: int, size: int | None, tolerance: float | None, indices: ArrayLike | None
) -> path.Rule:
    """Check the user's choice of stop."""
    if sum(option is not None for option in (size, tolerance, indices)) > 1:
        raise ValueError("size, tolerance and indices each decide where to stop: give only one of them")
    rows = problem.kernel.used.size
    covariance = np.empty((0, 0))
    if np.ptp(problem.relative) > 0:
        noisy = problem.compression.basis * problem.relative
        covariance = noisy @ noisy.T
    rule = path.Rule(path.NOISE, rank, 0.0, np.empty(0, np.int64), covariance)
    if size is not None:
        return rule._replace(stop=path.SIZE, most=min(whole(size, "size", 0, rows), rank + 1))
    if tolerance is not None:
        return rule._replace(stop=path.TOLERANCE, tolerance=positive(tolerance, "tolerance"))
    if indices is None:
        return rule
    given = numbers(indices, "indices")
    if given.ndim != 1 or np.asarray(indices).dtype == bool or not np.isin(given, np.arange(rows)).all():
        raise ValueError(f"indices must be a list of whole numbers from 0 to {rows - 1}, not {indices!r}")
    if np.unique(given).size < given.size:
        raise ValueError("indices names a measurement twice: give each once")
    most = min(given.size, problem.kernel.shape[1])
    return rule._replace(stop=path.INDICES, most=most, indices=given.astype(np.int64))
