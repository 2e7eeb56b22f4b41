"""How a figure of the features changes with their level."""

import numpy as np

from ..compute.arrays import Array

BAND, MOST_BANDS = 100, 20  # the least features behind a knot of the trend, and the most knots


def trend_at(wanted: Array, levels: Array, values: Array, band: int = BAND) -> Array:
    """Join the means of bands of features."""
    order = np.argsort(levels, kind="stable")
    bands = np.arange(levels.size) * min(max(levels.size // band, 1), MOST_BANDS) // levels.size
    knots, means = (np.bincount(bands, part[order]) / np.bincount(bands) for part in (levels, values))
    return np.interp(wanted, knots, means)
