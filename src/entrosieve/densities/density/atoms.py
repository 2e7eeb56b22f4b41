"""A distribution in which some exact values hold a share of the mass."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array, numbers
from .result import ContinuousDensity, Density

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class DensityWithAtoms(Density):
    """``atoms`` hold ``masses``, and the rest follows ``smooth``. At an atom, ``pdf`` gives its mass."""

    atoms: Array
    masses: Array
    smooth: ContinuousDensity | None

    discrete = False

    @property
    def _rest(self) -> float:
        return 0.0 if self.smooth is None else 1 - self.masses.sum()

    def pmf(self, x: ArrayLike) -> Array:
        """Return the probability of exactly x."""
        at = numbers(x, "x")
        nearest = self.atoms[:-1].searchsorted(at)
        return np.where(np.isnan(at), np.nan, self.masses[nearest] * (self.atoms[nearest] == at))[()]

    def pdf(self, x: ArrayLike) -> Array:
        """Return the density, or at an atom its mass."""
        mass = self.pmf(x)
        return mass if self.smooth is None else np.where(mass > 0, mass, self._rest * self.smooth.pdf(x))[()]

    def logpdf(self, x: ArrayLike) -> Array:
        mass = self.pmf(x)
        with np.errstate(divide="ignore"):
            rest = np.log(mass) if self.smooth is None else self.smooth.logpdf(x) + np.log(self._rest)
            return np.where(mass > 0, np.log(mass), rest)[()]

    def cdf(self, x: ArrayLike) -> Array:
        """Return the probability of a value up to x."""
        at, below = numbers(x, "x"), np.r_[0, self.masses.cumsum()]
        total = below[np.searchsorted(self.atoms, at, "right")] + (
            self._rest * self.smooth.cdf(at) if self.smooth else 0
        )
        return np.where(np.isnan(at), np.nan, np.minimum(total / (below[-1] + self._rest), 1))[()]

    def _quantiles(self, levels: Array) -> Array:
        tops = self.cdf(self.atoms)
        passed = np.searchsorted(tops, levels)
        nearest = np.minimum(passed, self.atoms.size - 1)
        x = self.atoms[nearest]
        if self.smooth:
            between = (passed > nearest) | (levels < (tops - self.masses)[nearest] - 1e-12)
            own = (levels - np.r_[0, self.masses.cumsum()][passed])[between] / self._rest
            x[between] = self.smooth.ppf(own.clip(0, 1))
        return x

    def _nodes(self) -> tuple[Array, Array]:
        x, shares = self.smooth._nodes() if self.smooth else np.empty((2, 0))
        return np.r_[self.atoms, x], np.r_[self.masses, shares * self._rest]

    def _grid(self) -> Array:
        return np.setdiff1d(self.smooth._grid(), self.atoms) if self.smooth else np.empty(0)

    def modes(self) -> Array:
        """Return the atoms, and the smooth part's peaks unless one only leans on an atom."""
        peaks = self.smooth.modes() if self.smooth else np.empty(0)
        apart = np.abs(peaks[:, None] - self.atoms).min(axis=1) > 0.01 * (
            np.ptp(self._grid()) if peaks.size else 0
        )
        return np.sort(np.r_[self.atoms, peaks[apart]])

    def describe_atoms(self) -> str:
        return ", ".join(
            f"{mass:.1%} is exactly {x:.6g}" for x, mass in zip(self.atoms, self.masses, strict=True)
        )

    def summary(self) -> str:
        return f"{super().summary()}\n{self.describe_atoms()}"

    def to_frame(self) -> "pd.DataFrame":
        """Return the smooth part's density, the cdf, and each atom's mass."""
        import pandas as pd

        x = np.union1d(self._grid(), self.atoms)
        smooth = self._rest * self.smooth.pdf(x) if self.smooth else np.zeros(x.size)
        return pd.DataFrame({"x": x, "pdf": smooth, "cdf": self.cdf(x), "mass": self.pmf(x)})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the smooth part over its histogram, and each atom as a line with its share."""
        from ...plots.densities import draw_atoms

        return draw_atoms(
            self.smooth._draw(ax, self._rest) if self.smooth else ax, self.atoms, self.masses, not self.smooth
        )
