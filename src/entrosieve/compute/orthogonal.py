"""Gram and Schmidt's process on many small sets of vectors at once."""

import numpy as np

from .arrays import Array

DEPENDENT = 1e-9  # the share of a squared norm that rounding may leave


def whitening(grams: Array, squares: Array) -> Array:
    """Return lower triangles that make each set orthonormal, in order.

    A vector is set to zero if next to nothing is left of its ``squares``, the squared norm that it started with.
    """
    out = np.zeros_like(grams)
    for j in range(grams.shape[-1]):
        earlier = out[..., :j, :j]
        along = np.matvec(earlier, grams[..., :j, j])
        left = grams[..., j, j] - np.vecdot(along, along)
        out[..., j, j] = np.where(left > DEPENDENT * squares[..., j] + 1e-300, left, np.inf) ** -0.5
        out[..., j, :j] = -np.vecmat(along, earlier) * out[..., j, j, None]
    return out


def orthonormal_rows(rows: Array, before: Array | None = None) -> Array:
    """Make (sets, rows, samples) orthonormal. If they are residuals, ``before`` is what they were."""
    start = rows if before is None else before
    return whitening(rows @ rows.mT, np.vecdot(start, start)) @ rows
