"""Noise whose size changes slowly along the axis."""

import numpy as np

from ..compute.arrays import Array
from .base import Noise, Trial

NEIGHBOURS = 21


class Local(Noise):
    """Each point's noise is the root mean square of its neighbours' residuals, or at first of their roughness."""

    refinements = 2

    def spread(self, trial: Trial) -> Array:
        order, size = trial.order, np.ones(trial.data.size)
        if trial.fit is None:
            residuals = np.r_[0, np.diff(trial.data[order], 2) / np.sqrt(6), 0][: order.size]
        else:
            residuals = (trial.data - trial.fit)[order]
        taper = np.hanning(min(NEIGHBOURS, order.size) + 2)[1:-1]
        size[order] = np.sqrt(
            np.convolve(residuals**2, taper, "same") / np.convolve(np.ones(order.size), taper, "same")
        )
        return np.maximum(size, max(0.1 * np.median(size[order]), 1e-150))
