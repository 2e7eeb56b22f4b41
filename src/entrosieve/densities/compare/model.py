"""Neyman's model of a comparison density, which is fitted only once it is asked for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...compute.arrays import Array
from ..neyman import Exponential, quadrature, tilts, with_constant

DEGREES, TESTED = 8, 4  # the most that are fitted and tested by default
MULTIPLIER_SPREAD = 1.5


@dataclass(frozen=True, eq=False)
class Model:
    """``means`` are those of the scores over ``count`` values, and vary like means of ``size`` free ones.

    Where there are ties, ``steps`` holds the pool's share of each distinct value, and their scores.
    """

    means: Array
    count: int
    size: float
    steps: tuple[Array, Array] | None
    given_degree: int | None
    shrink: bool

    @cached_property
    def finite_fits(self) -> list[Exponential]:
        """The fits of degree 0, 1, 2 and so on, for as long as they are finite."""
        features, prior = (
            (with_constant(self.steps[1]), self.steps[0]) if self.steps else quadrature(self.means.size, 400)
        )
        fits = []
        for fit in tilts(features, prior, self.means, self.shrink / (MULTIPLIER_SPREAD**2 * self.size)):
            if not fit.converged or fit.log_partition > 700:
                break
            fits.append(fit)
        return fits

    @property
    def fits(self) -> list[Exponential]:
        """Those up to the degree given, or the highest that may be chosen."""
        return self.finite_fits[: 1 + (DEGREES if self.given_degree is None else self.given_degree)]

    @cached_property
    def gains(self) -> Array:
        """The log likelihood of each of ``fits``."""
        return self.size * np.array(
            [fit.multipliers @ self.means[:m] - fit.log_partition for m, fit in enumerate(self.fits)]
        )

    @cached_property
    def degree(self) -> int:
        if self.given_degree is not None:
            return len(self.fits) - 1
        penalty = 0.5 * np.log(max(self.count * self.count / self.size, 20))
        return int(np.argmax(self.gains - penalty * np.arange(self.gains.size)))

    @property
    def wide(self) -> Exponential:
        """The fit that the band surrounds. It allows for all the tested scores, even where fewer were kept."""
        return self.finite_fits[: max(self.degree, TESTED) + 1][-1]
