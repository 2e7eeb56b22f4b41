"""Rice's distribution: the modulus of a signal with normal noise in both of its channels."""

import numpy as np

from ..compute.arrays import positive
from .base import Noise, Trial, Weighting

LEAST_SLOPE = 0.2  # of the mean against the signal, which is flat where there is none


class Magnitude(Noise):
    """A magnitude never averages to zero, so a curve ends on a floor. ``sigma`` is that of one channel."""

    refinements = 8

    def __init__(self, sigma: float | None = None) -> None:
        self.sigma = np.nan if sigma is None else positive(sigma, "sigma")

    def weighting(self, trial: Trial) -> Weighting:
        from scipy.special import i0e, i1e

        sigma = trial.level if np.isnan(self.sigma) else self.sigma
        if trial.fit is None or not sigma > 0:
            return Weighting(level=self.sigma)
        signal = np.maximum(trial.fit, 0) / sigma
        quarter = signal**2 / 4
        mean = np.sqrt(np.pi / 2) * ((1 + 2 * quarter) * i0e(quarter) + 2 * quarter * i1e(quarter))
        slope = np.maximum(np.sqrt(np.pi / 8) * signal * (i0e(quarter) + i1e(quarter)), LEAST_SLOPE)
        variance = np.where(signal < 1e3, 2 + signal**2 - mean**2, 1.0)
        # The working response of a generalised linear model: the signal, plus the residual over the slope.
        working = sigma * signal + (trial.data - sigma * mean) / slope
        return Weighting(np.sqrt(variance) / slope, self.sigma, bias=trial.data - working)
