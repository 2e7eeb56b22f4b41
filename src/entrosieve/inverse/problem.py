"""From a kernel, curves and their noise to the compressed form that the solvers take, and back."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array, finite, positive
from ..compute.names import aligned, index_of_rows
from ..kernels.base import Estimate, Kernel, LinearModel
from .compression import Compression
from .pilot import Curves, Pilot, pilot_of, survey

Baseline = bool | Literal["auto"]
PRECISION = 1e-9


def in_kernel_order(kernel: Any, data: Any, sigma: Any) -> tuple[Any, Any]:
    """Match by name whichever of a matrix, its data and their noise are pandas objects."""
    if (rows := index_of_rows(kernel)) is not None and np.ndim(data) == 1:
        data = aligned(data, rows, "data", "kernel")
    own = index_of_rows(data) if np.ndim(sigma) == getattr(data, "ndim", 0) else None
    return data, aligned(sigma, rows if own is None else own, "sigma", "data")


def checked_curve(kernel: Kernel, data: ArrayLike) -> Array:
    """Return one curve as the rows of the kernel's linear model."""
    curve = finite(data, "data", allow_complex=kernel.takes_complex)
    if curve.shape != kernel.data_shape:
        raise ValueError(
            f"data has shape {curve.shape}, but the kernel of shape {kernel.shape} expects {kernel.data_shape}: "
            "give one value for each of its rows, or transpose it"
        )
    return np.array(kernel.to_rows(curve))


def checked_sigma(kernel: Kernel, sigma: ArrayLike | None) -> Array | None:
    """Return the noise's standard deviation in each row."""
    if sigma is None:
        return None
    values = finite(sigma, "sigma")
    if not (values > 0).all():
        raise ValueError(
            f"sigma must be positive, but holds {values.min():g}: leave it out to have it estimated"
        )
    try:
        each = np.broadcast_to(values, kernel.data_shape).ravel()
    except ValueError:
        raise ValueError(
            f"sigma has shape {values.shape}: give one number, or one for each measurement {kernel.data_shape}"
        ) from None
    return np.tile(each, kernel.used.size // each.size)


def check_baseline(baseline: Baseline) -> None:
    if baseline not in (True, False, "auto"):
        raise ValueError(f"baseline must be True, False or 'auto', not {baseline!r}")


@dataclass(frozen=True)
class Problem:
    """Curves in the units of their compression, where the noise is ``level * relative``."""

    kernel: Kernel
    model: LinearModel
    compression: Compression
    relative: Array
    known: float  # the least of the given sigma, or NaN
    precision: float
    target: Array
    outside: Array
    unit: Array
    level: Array  # NaN where it is to be estimated
    inflation: Array

    @classmethod
    def pose(
        cls,
        kernel: Kernel,
        model: LinearModel,
        sigma: Array | None,
        baseline: Baseline,
        *,
        weighted: bool = True,
        precision: float = PRECISION,
    ) -> "Problem":
        spread = model.spread if sigma is None else sigma
        if spread is None:
            spread = np.ones(kernel.used.size)
        least = spread[kernel.used].min()
        weights = kernel.used * (least / spread if weighted else np.isfinite(spread) * 1.0)
        compression = Compression(model, weights, baseline, precision)
        relative = np.ones(spread.size) if weighted else np.where(weights > 0, spread / least, 1.0)
        known, none = np.nan if sigma is None else least, np.empty(0)
        return cls(
            kernel, model, compression, relative, known, precision, none, none, none, none, none
        ).with_curves(model)

    def with_curves(self, model: LinearModel, sigma: Array | None = None) -> "Problem":
        """Return the problem of other curves with the same linear model, and perhaps a sigma for each."""
        target, rest, unit = self.compression.project(model.target)
        outside, known = np.einsum("...i,...i->...", rest, rest), self.known if sigma is None else sigma
        inflation = (
            _inflation(rest[..., self.kernel.order], outside) if np.isnan(known).all() else np.ones_like(unit)
        )
        # Rounding far below any noise hands the solvers the same bits in any units, alone or in a batch.
        quantum = 2.0 ** np.floor(np.log2(self.precision / 8))
        target, outside, level = np.round(target / quantum) * quantum, _single(outside), _single(known / unit)
        return replace(
            self,
            model=model,
            target=target,
            outside=outside,
            unit=unit,
            level=level,
            inflation=_single(inflation),
        )

    @property
    def mass_unit(self) -> Array:
        """What one unit of the solvers' mass is in the user's units."""
        return self.unit / self.compression.scale

    @property
    def total(self) -> Array:
        """The given total in the solvers' units, or NaN."""
        return (np.nan if self.model.total is None else self.model.total) / self.mass_unit

    @property
    def curves(self) -> Curves:
        c, each_curve = self.compression, (self.outside, self.level, self.inflation, self.total)
        return Curves(
            c.matrix,
            c.singular,
            c.fixed,
            c.count,
            np.atleast_2d(self.target),
            *map(np.atleast_1d, each_curve),
        )

    def survey(self) -> Any:
        """Return the first look at each curve."""
        pilots = survey(curves := self.curves)
        if self.model.counted and self.model.spread is not None and pilots.freedom[0]:
            poisson = np.atleast_1d(self.model.spread[self.kernel.used].min() / self.unit)
            if pilots.noise[0] < poisson[0]:
                return survey(curves._replace(levels=poisson, inflation=np.ones(1)))
        return pilots

    def unfitted(self, first: ArrayLike) -> Array:
        """Return the squared residual when only the nuisance terms are fitted."""
        target, outside, unit = self.target, self.outside, self.unit
        if self.model.unfitted is not None:
            target, rest, unit = self.compression.project(self.model.unfitted)
            outside = np.square(rest).sum(axis=-1)
        fitted = np.arange(target.shape[-1]) >= np.expand_dims(first, -1)
        return (np.square(target * fitted).sum(axis=-1) + outside) * (unit / self.unit) ** 2

    def settled_mass(self, mass: Array, signal: Array) -> Array:
        """Return masses at exactly the given total or, without one, at zero where there is no signal."""
        return mass * (signal if self.model.total is None else self.total / mass.sum(axis=-1))[..., None]

    @property
    def spread(self) -> Array:
        """The noise of each row over the least: infinite outside the window."""
        with np.errstate(divide="ignore"):
            return self.relative / self.compression.weights

    def sigma(self, noise: float) -> Array:
        """Return the noise of each row of a single curve, in the user's units."""
        return noise / self.inflation * self.unit * self.spread

    def estimate(self, mass: Array, first: ArrayLike, noise: Array | float = 0.0) -> Estimate:
        """Return a solver's masses in the experiment's terms, with the nuisance terms that go with them."""
        compression = self.compression
        values = compression.coefficients(
            self.target + noise - mass @ compression.matrix.T, np.asarray(first)
        )
        parameters: dict[str, Array | float] = dict(self.model.origin)
        for i, name in enumerate(compression.names):
            parameters[name] = parameters.get(name, 0.0) + values[..., i] * self.unit
        return self.kernel.interpret(mass * self.mass_unit[..., None], parameters)


def settled_model(
    kernel: Kernel, curve: Array, sigma: Array | None, total: float | None, baseline: Baseline
) -> LinearModel:
    """Return the kernel's linear model for one curve, refined about quick fits where it depends on them."""
    model = kernel.linearise(curve, None if total is None else positive(total, "total"), None)
    for _ in range(kernel.refinements):
        problem = Problem.pose(kernel, model, sigma, baseline)
        pilot = pilot_of(problem.survey(), 0)
        model = kernel.linearise(curve, total, problem.estimate(pilot.distribution, pilot.first))
    return model


def _inflation(rest: Array, squares: Array) -> Array:
    """Return by how much noise that is plainly correlated along the axis outweighs white noise in smooth sums."""
    correlation = np.einsum("...i,...i->...", rest[..., 1:], rest[..., :-1]) / np.maximum(squares, 1e-20)
    correlation = np.where(correlation > 4 / np.sqrt(rest.shape[-1]), np.minimum(correlation, 0.9), 0.0)
    return np.sqrt((1 + correlation) / (1 - correlation))


def _single(values: Array) -> Array:
    """Round to about seven digits, at any magnitude."""
    fraction, exponent = np.frexp(values)
    return np.ldexp(np.round(fraction * 2**24), exponent - 24)


def require_noise(pilot: Pilot, alternatives: str = "") -> None:
    if np.isnan(pilot.noise):
        raise ValueError(
            "the kernel can fit these data exactly, so their noise cannot be estimated: "
            f"give sigma, the noise's standard deviation{alternatives}"
        )
