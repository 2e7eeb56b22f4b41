"""Noise that each point shares with the one before it along the axis."""

from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array, positive
from .base import Noise, Trial, Weighting

MOST = 0.99
PLAIN, MOST_INFLATING = 4.0, 0.95  # standard errors at which a correlation is believed, and its limit


class Autoregression(NamedTuple):
    correlation: float
    order: Array

    def colour(self, white: Array) -> Array:
        from scipy.signal import lfilter

        coloured, fresh = white.copy(), white[..., self.order]
        fresh[..., 1:] *= np.sqrt(1 - self.correlation**2)
        coloured[..., self.order] = lfilter([1], [1, -self.correlation], fresh)
        return coloured

    def whiten(self, coloured: Array) -> Array:
        white, later, earlier = coloured.copy(), self.order[1:], self.order[:-1]
        white[..., later] -= self.correlation * coloured[..., earlier]
        white[..., later] /= np.sqrt(1 - self.correlation**2)
        return white


class Correlated(Noise):
    """First-order autoregression. The ``correlation`` of neighbours and ``sigma`` are estimated unless given."""

    def __init__(self, correlation: float | None = None, sigma: float | None = None) -> None:
        if correlation is not None and not -1 < correlation < 1:
            raise ValueError(f"correlation must lie between -1 and 1, not {correlation!r}")
        self.correlation, self.sigma = correlation, np.nan if sigma is None else positive(sigma, "sigma")
        if correlation is not None:
            self.refinements, self.adapts = 0, False

    def weighting(self, trial: Trial) -> Weighting:
        correlation = self.correlation or 0.0
        if self.correlation is None and trial.fit is not None:
            correlation = float(np.clip(_neighbours((trial.data - trial.fit)[trial.order]), -MOST, MOST))
        return Weighting(level=self.sigma, mixing=Autoregression(correlation, trial.order))


def _neighbours(residuals: Array, least_squares: Array | float = 1e-300) -> Array:
    squares = np.maximum(np.einsum("...i,...i->...", residuals, residuals), least_squares)
    return np.einsum("...i,...i->...", residuals[..., 1:], residuals[..., :-1]) / squares


def inflation(residuals: Array, level: Array, fitted: int) -> Array:
    """Return by how much noise that was taken for white, but plainly is not, outweighs white noise in smooth sums.

    The residuals are in units of their curve's height, and are what ``fitted`` smooth shapes leave. Those far
    below a known ``level``, or lost in rounding, do not count.
    """
    points = residuals.shape[-1]
    found = _neighbours(residuals, np.fmax(0.25 * points * level**2, 1e-20))
    found = np.where(found > PLAIN / np.sqrt(points), found, 0.0)
    # The shapes took the slowest waves of the noise, which are its largest: find the correlation that leaves this one.
    correlations, cut = np.linspace(0, MOST_INFLATING, 200), np.pi * min(fitted / points, 0.5)
    left = 1 - 2 / np.pi * np.arctan((1 + correlations) / (1 - correlations) * np.tan(cut / 2))
    seen = np.maximum.accumulate(1 - (1 - correlations) / left)
    true = np.interp(found, seen, correlations)
    return np.where(found > 0, np.sqrt((1 + true) / (1 - true)), 1.0)
