"""Rice's distribution: the modulus of a signal with normal noise in both of its channels."""

from functools import cache

import numpy as np

from ..compute.arrays import Array, positive
from .base import Noise, Trial, Weighting

LEAST_SLOPE = 0.2  # of the mean against the signal, which is flat where there is none
STEPS, FAR = 128, 16  # of a table, in each unit of the noise, and in all


def rice_mean(signal: Array) -> tuple[Array, Array]:
    """Return the mean modulus of a signal in units of one channel's noise, and its slope against the signal."""
    from scipy.special import i0e, i1e

    quarter = signal**2 / 4
    even, odd = i0e(quarter), i1e(quarter)
    return np.sqrt(np.pi / 2) * ((1 + 2 * quarter) * even + 2 * quarter * odd), np.sqrt(
        np.pi / 8
    ) * signal * (even + odd)


@cache
def _tables() -> tuple[Array, Array]:
    signal = np.arange(STEPS * FAR + 1) / STEPS
    mean = rice_mean(signal)[0]
    return mean - signal, np.interp(signal, mean, 2 + signal**2 - mean**2)


def rice_table(level: Array) -> tuple[Array, Array]:
    """Look up what the modulus adds to a signal of this level, and the variance of a modulus that has it as its mean."""
    (lift, variance), place = _tables(), (level.clip(0, FAR) * STEPS + 0.5).astype(np.intp)
    return lift[place] * (FAR / np.maximum(level, FAR)), variance[place]


class Magnitude(Noise):
    """A magnitude never averages to zero, so a curve ends on a floor. ``sigma`` is that of one channel."""

    refinements = 8

    def __init__(self, sigma: float | None = None) -> None:
        self.sigma = np.nan if sigma is None else positive(sigma, "sigma")

    def weighting(self, trial: Trial) -> Weighting:
        sigma = trial.level if np.isnan(self.sigma) else self.sigma
        if trial.fit is None or not sigma > 0:
            return Weighting(level=self.sigma)
        signal = np.maximum(trial.fit, 0) / sigma
        mean, slope = rice_mean(signal)
        slope = np.maximum(slope, LEAST_SLOPE)
        variance = np.where(signal < 1e3, 2 + signal**2 - mean**2, 1.0)
        # The working response of a generalised linear model: the signal, plus the residual over the slope.
        working = sigma * signal + (trial.data - sigma * mean) / slope
        return Weighting(np.sqrt(variance) / slope, self.sigma, bias=trial.data - working)
