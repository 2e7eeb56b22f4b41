"""Tests of residuals, as normal scores."""

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array


def normal_score(squares: Array, count: ArrayLike, freedom: ArrayLike = np.inf) -> Array:
    """Return the normal score of a chi-square of ``count`` terms, whose noise came from so many residuals (Paulson)."""
    root, own, theirs = np.cbrt(squares / count), np.divide(2 / 9, count), 2 / 9 / np.maximum(freedom, 1)
    return ((1 - theirs) * root - (1 - own)) / np.sqrt(own + theirs * root**2)


def student_score(ratio: Array, freedom: int) -> Array:
    """Return the normal score of one squared residual, given as its ratio to the sum of so many others (Wallace)."""
    return np.sqrt((freedom - 0.5) * np.log1p(ratio))
