"""Curves in the compressed form that the solvers take, and their answers back in the user's units."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from ...compute.arrays import Array, rounded
from ...kernels.base import Kernel
from ...kernels.linear import Estimate, LinearModel
from ...noise.base import Weighting
from ...noise.correlated import inflation
from ...noise.significance import normal_score
from ..diagnosis import POOR_FIT
from .compression import Compression
from .grid_error import grid_error
from .survey import Curves, misfit_of_surveys, surveyed

FEW_ROWS = 6  # from which to tell the noise
SUSPECT = 30.0  # the chi-square of the few watched rows


@dataclass(frozen=True)
class Frame:
    """A factored kernel with its noise, for all the curves that can share them."""

    compression: Compression
    factors: tuple[Array, ...]
    weighting: Weighting
    least_spread: float
    relative: Array  # the noise of each compressed row over the least: 1, unless the fit is unweighted
    precision: float
    derived: dict[str, Any] = field(default_factory=dict)  # what a method has worked out from it

    @classmethod
    def of(
        cls,
        model: LinearModel,
        weighting: Weighting,
        used: Array,
        baseline: bool | str,
        weighted: bool,
        precision: float,
    ) -> Self:
        spread = np.ones(used.size) if weighting.spread is None else weighting.spread
        least = spread[used].min()
        if not 0 < least < np.inf:
            raise ValueError(
                f"the noise model must give every measurement a positive spread, but gave {least:g}"
            )
        if weighting.mixing is not None and not weighted:
            raise ValueError("weighted=False needs noise that is not correlated: leave it out")
        weights = used * (least / spread if weighted else np.isfinite(spread) * 1.0)
        compression = Compression(model, weights, weighting.mixing, baseline, precision)
        relative = np.ones(spread.size) if weighted else np.where(weights > 0, spread / least, 1.0)
        return cls(compression, model.factors, weighting, least, relative, precision)

    @property
    def spread(self) -> Array:
        """The noise of each row over the least: infinite outside the window."""
        with np.errstate(divide="ignore"):
            return self.relative / self.compression.weights


class Problem:
    """A stack of curves in one frame. ``unit`` is each curve's in the user's units, and ``sigma`` any noise of its own."""

    def __init__(
        self, kernel: Kernel, frame: Frame, model: LinearModel, data: Array, sigma: Array | None, sharp: bool
    ) -> None:
        self.kernel, self.frame, self.model, self.data = kernel, frame, model, np.atleast_2d(data)
        self.sharp, self.grid_error = sharp, cast("Array | None", None)
        self.rivals: list[tuple[float, Problem]] = []  # other accounts, by their lag in evidence
        self.is_an_account = False  # chosen among others, with a fit that physics allows
        self.compression = c = frame.compression
        bias = frame.weighting.bias
        target, rest, self.unit = c.project(
            np.atleast_2d(model.target if bias is None else model.target - bias)
        )
        self.mass_unit, self._watched_rest = self.unit / c.scale, rest[:, kernel.watched()]
        known = frame.weighting.level * frame.least_spread if sigma is None else sigma
        ordered = rest[:, kernel.order]
        inflated = inflation(ordered, known / self.unit, len(c.matrix))
        self._waves = np.einsum("ij,ij->i", ordered[:, 1:], ordered[:, :-1])
        # Rounding far below any noise hands the solvers the same bits in any units, alone or in a stack.
        quantum = 2.0 ** np.floor(np.log2(frame.precision / 8))
        outside, levels, inflated = rounded(
            np.array([np.einsum("ij,ij->i", rest, rest), known / self.unit, inflated]), bits=24
        )
        totals = (np.nan if model.total is None else model.total) / self.mass_unit
        self.curves = Curves(
            c.matrix,
            c.singular,
            c.fixed,
            c.count,
            c.offset_row,
            c.level,
            np.round(target / quantum) * quantum,
            outside,
            levels,
            inflated,
            totals,
        )

    @cached_property
    def surveys(self) -> Any:
        """The first look at each curve. If lines may be ``sharp``, the grid's error is taken out of the curves first."""
        found = self._surveyed()
        if self.sharp and self.kernel.grids[0].is_ordered:
            self.grid_error = grid_error(self.curves, found, self.kernel.grid_shape)
        if self.grid_error is None:
            return found
        self.curves = self.curves._replace(targets=self.curves.targets - self.grid_error)
        return self._surveyed()

    def _surveyed(self) -> Any:
        found = surveyed(self.curves)
        floor = self.frame.weighting.least_level * self.frame.least_spread / self.unit
        if (
            not self.frame.weighting.least_level
            or not (low := (found.freedom > 0) & (found.noise < floor)).any()
        ):
            return found
        levels, inflated = np.where(low, floor, self.curves.levels), np.where(low, 1.0, self.curves.inflation)
        return surveyed(self.curves._replace(levels=levels, inflation=inflated))

    @property
    def noise(self) -> Array:
        """Each curve's least noise, in the user's units."""
        return self.surveys.noise / self.curves.inflation * self.unit

    @property
    def signs(self) -> Array | float:
        return 1.0 if self.model.signs is None else self.model.signs

    def between_bins(self) -> Array | float:
        """Return what the first curve's lines add to its fit by lying between the bins, in the user's units."""
        if self.grid_error is None:
            return 0.0
        missed, weights = self.compression.expand(self.grid_error[0]) * self.unit[0], self.compression.weights
        if (mixing := self.compression.mixing) is not None:
            missed = mixing.colour(missed)
        return missed / np.where(weights > 0, weights, np.inf)

    def fit_and_residuals(self, estimate: Estimate) -> tuple[Array, Array]:
        """Return the first curve's exact fit, and what it leaves that is neither the grid's fault nor the noise's mean."""
        fit, bias = self.kernel.predict(*estimate) + self.between_bins(), self.frame.weighting.bias
        return fit, self.data[0] - fit - (0 if bias is None else bias)

    def suspects(self) -> Array:
        """Return the curves whose survey plainly misses the rows that the kernel watches."""
        if not self._watched_rest.size:
            return np.empty(0, int)
        found, outside = self.surveys, np.square(self._watched_rest).sum(axis=1)
        rows = np.flatnonzero(outside + found.least > SUSPECT * found.noise**2)
        if not rows.size:
            return rows
        inside = self.curves.targets[rows] - found.distribution[rows] @ self.curves.matrix.T
        inside *= np.arange(inside.shape[1]) >= found.first[rows, None]
        missed = self._watched_rest[rows] + inside @ self.compression.basis[:, self.kernel.watched()]
        return rows[np.square(missed).sum(axis=1) > SUSPECT * found.noise[rows] ** 2]

    def misfit(self) -> Array:
        """Return the least squared residual of each curve, with the price of any baseline, in the user's units."""
        return misfit_of_surveys(self.surveys) * self.unit**2

    def misfit_scores(self, masses: Array) -> Array:
        """Return, as a normal score, the excess of each curve's chi-square or else the waves in its residuals."""
        found, curves, size = self.surveys, self.curves, self.curves.targets.shape[1]
        squares = np.square(
            (curves.targets - masses @ curves.matrix.T) * (np.arange(size) >= found.first[:, None])
        ).sum(axis=1)
        spare, given = self.compression.count - size, found.freedom == 0
        # Unless it is given, the noise is what no distribution of either sign could fit.
        own = curves.outside / spare + 1e-300 if spare >= FEW_ROWS else found.noise**2
        excess = np.where(
            given,
            normal_score(
                (squares + curves.outside) / found.noise**2, (self.compression.count - found.first).clip(1)
            ),
            normal_score(squares / own, (size - found.first).clip(1), max(spare, FEW_ROWS)),
        )
        waves = self._waves / np.maximum(curves.outside, 1e-300) * np.sqrt(self.compression.count)
        matters = squares + curves.outside > self.kernel.accuracy**2 * np.square(curves.targets).sum(axis=1)
        return np.where(waves > np.maximum(excess, POOR_FIT), waves, excess).clip(
            None, np.where(matters, np.inf, 0)
        )

    def null_misfit(self) -> Array:
        """Return the squared residual when only the nuisance terms are fitted."""
        target, outside, unit = self.curves.targets, self.curves.outside, self.unit
        if self.model.null_residual is not None:
            target, rest, unit = self.compression.project(np.atleast_2d(self.model.null_residual))
            outside = np.square(rest).sum(axis=-1)
        fitted = np.arange(target.shape[-1]) >= self.surveys.first[:, None]
        return (np.square(target * fitted).sum(axis=-1) + outside) * (unit / self.unit) ** 2

    def estimate(self, masses: Array, noise: Array | float = 0.0, first: Array | None = None) -> Estimate:
        """Return a solver's masses in the experiment's terms, with the nuisance terms that go with them.

        They have a row for each curve or, for a single curve, any number of rows. ``first`` says for each whether it
        has the optional baseline, if not as the survey does.
        """
        compression = self.compression
        values = compression.coefficients(
            self.curves.targets + noise - masses @ compression.matrix.T,
            self.surveys.first if first is None else first,
        )
        parameters = {name: np.full(len(masses), value) for name, value in self.model.origin.items()}
        for i, name in enumerate(compression.names):
            parameters[name] = parameters.get(name, 0.0) + values[:, i] * self.unit
        return self.kernel.interpret(masses * (self.mass_unit[:, None] * self.signs), parameters)

    def first_estimate(self, masses: Array) -> Estimate:
        """Return ``estimate`` for a single curve, without the leading axis."""
        distributions, parameters = self.estimate(masses)
        return Estimate(distributions[0], {name: float(values[0]) for name, values in parameters.items()})
