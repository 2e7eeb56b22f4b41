"""The result of ``compare``."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array, numbers, tail_probabilities
from ...compute.result import Result, read_only
from ...scores.orthonormal import legendre
from ...scores.words import words_for
from .model import Model

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

PHRASES = {
    "higher": "tends to be higher than",
    "lower": "tends to be lower than",
    "wider": "is more spread out than",
    "narrower": "is less spread out than",
    "shape": "has another shape than",
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """A comparison density: above 1 at the reference's quantiles where x is over-represented.

    The test is done at once, and the density is fitted on first use.

    Attributes
    ----------
    parameters
        Those of a family that was fitted, by SciPy's names.
    """

    log10_pvalue: float
    parameters: Mapping[str, float] | None
    sizes: tuple[int, int | None]
    _components: Array | None  # None if the p-value is not theirs
    _model: Model

    @property
    def degree(self) -> int:
        """How many scores the fit has."""
        return self._model.degree

    @property
    def multipliers(self) -> Array:
        """Theta in the comparison density ``exp(theta @ scores(u)) / Z``."""
        return read_only(self._model.fits[self.degree].multipliers)

    @cached_property
    def log_partition(self) -> Array:
        """log Z at degrees 1, 2 and so on, up to the degree given or the highest tried."""
        return read_only(np.array([fit.log_partition for fit in self._model.fits[1:]]))

    @property
    def difference(self) -> str:
        """One of "higher", "lower", "wider", "narrower", "shape" and "none"."""
        return "shape" if self._components is None else str(words_for(self._components))

    @cached_property
    def band_terms(self) -> Array:
        """-log Z and theta of the fit that the band surrounds, which has at least four scores."""
        return read_only(np.append(-self._model.wide.log_partition, self._model.wide.multipliers))

    @cached_property
    def covariance(self) -> Array:
        """That of ``band_terms``."""
        hessian = self._model.wide.hessian
        return read_only((np.linalg.pinv(hessian) - np.diag(np.arange(len(hessian)) == 0)) / self._model.size)

    @property
    def pvalue(self) -> float:
        """Of the adaptive test of ``screen``, which allows for choosing among the degrees."""
        return float(10.0**self.log10_pvalue)

    @property
    def kullback_leibler(self) -> float:
        """Minus the integral of the comparison density's log, which is log Z at the fit's degree."""
        return float(self.log_partition[self.degree - 1]) if self.degree else 0.0

    def _scores(self, u: Array, degree: int) -> Array:
        if self._model.steps is None:
            return legendre(u.clip(0, 1), degree)
        shares, scores = self._model.steps
        return scores[:degree].T[np.searchsorted(shares.cumsum(), u).clip(0, shares.size - 1)]

    def pdf(self, u: ArrayLike) -> Array:
        """Return d(u); it is zero outside [0, 1]."""
        at = numbers(u, "u")
        return np.exp(self._scores(at, self.degree) @ self.multipliers - self.kullback_leibler) * (
            (at >= 0) & (at <= 1)
        )

    def interval(self, u: ArrayLike, level: float = 0.95) -> tuple[Array, Array]:
        """Return a pointwise band for d(u), by the delta method on its logarithm."""
        at = numbers(u, "u")
        terms = np.concatenate([np.ones((*at.shape, 1)), self._scores(at, len(self.covariance) - 1)], axis=-1)
        spread = np.sqrt(np.maximum(((terms @ self.covariance) * terms).sum(axis=-1), 0))
        factor = np.exp(np.minimum(NormalDist().inv_cdf(tail_probabilities(level)[1]) * spread, 50))
        centre, estimate = np.exp(terms @ self.band_terms) * ((at >= 0) & (at <= 1)), self.pdf(at)
        return np.minimum(centre / factor, estimate), np.maximum(centre * factor, estimate)

    def describe(self, name: str = "x", other: str = "the reference") -> str:
        """Return a sentence on how the two differ."""
        p = f"p = {self.pvalue:.2g}" if self.pvalue > 0 else f"log10 p = {self.log10_pvalue:.0f}"
        if self.pvalue > 0.05:
            return f"There is no clear difference between {name} and {other} ({p})."
        return f"{name} {PHRASES[self.difference]} {other} ({p})."

    def summary(self) -> str:
        fitted = ", ".join(f"{name} = {value:.4g}" for name, value in (self.parameters or {}).items())
        size = f"Degree {self.degree}, Kullback-Leibler number {self.kullback_leibler:.4g}"
        return "\n".join([self.describe(), size, *[f"Fitted: {fitted}"] * bool(fitted)])

    def to_frame(self) -> "pd.DataFrame":
        """Return the density and its 95% band at 200 quantiles."""
        import pandas as pd

        u = (np.arange(200) + 0.5) / 200
        return pd.DataFrame(
            dict(zip(("u", "density", "low", "high"), (u, self.pdf(u), *self.interval(u)), strict=True))
        )

    def plot(self, ax: "Axes | None" = None, *, title: str = "") -> "Axes":
        """Draw the density with its band."""
        from ...plots.densities import draw_comparison

        u, density, low, high = self.to_frame().to_numpy().T
        return draw_comparison(ax, u, density, low, high, self.sizes[1] is not None, title)
