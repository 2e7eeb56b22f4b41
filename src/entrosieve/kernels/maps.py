"""Two-dimensional NMR: the product of two kernels, which is never formed."""

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array
from .base import (
    Estimate,
    Grid,
    Kernel,
    LinearModel,
    Parameters,
    Scale,
    Window,
    check_size,
    decays,
    extent,
    log_grid,
    measured_axis,
    multiply,
    term,
)
from .nmr import diffusion_range, inverse_unit, is_geometric, phased

MAP_BINS = 32


class DecayMap(Kernel):
    """Echo trains, one a row, that fall from row to row."""

    takes_complex = True

    def _trend(self) -> Array:
        """Return weights for the rows that a rightly phased map correlates with."""
        return np.ones(self.axis.size)

    def to_rows(self, data: Array) -> Array:
        echoes = self.axes[1].values
        pattern = np.outer(self._trend(), 1 / (1 + np.argsort(np.argsort(echoes)))).ravel() * self.used
        return phased(super().to_rows(data).astype(complex), pattern)


class RecoveryMap(DecayMap):
    """Echo trains after an inversion or saturation of unknown depth."""

    parameter_names = "inversion", "baseline"
    refinements = 2

    def _trend(self) -> Array:
        return np.argsort(np.argsort(self.axis)) - (self.axis.size - 1) / 2 + 1e-9

    def _factors(self, inversion: float) -> tuple[Array, Array]:
        return 1 + inversion / 2 * (self.factors[0] - 1), self.factors[1]

    def linearise(self, data: Array, total: float | None, about: Estimate | None) -> LinearModel:
        if about is None:
            first, last = self.to_data(data * self.used).sum(axis=1)[np.argsort(self.axis)[[0, -1]]]
            inversion = float(np.clip(1 - first / last, 0.5, 2)) if last > 0 else 2.0
            return LinearModel(self._factors(inversion), data, origin={"inversion": inversion}, total=total)
        # A change of the inversion is, up to the total, more of the fully recovered echo train in every row.
        inversion = float(about.parameters["inversion"])
        train = self.factors[1] @ about.distribution.reshape(self.grid_shape).sum(axis=0)
        nuisance = {"recovered": np.tile(train, self.axis.size)} if train.any() and total is None else {}
        origin = {"inversion": inversion, "scale": float(about.distribution.sum())}
        return LinearModel(self._factors(inversion), data, nuisance, origin, total=total)

    def interpret(self, distribution: Array, parameters: Parameters) -> Estimate:
        rest = {name: value for name, value in parameters.items() if name not in ("recovered", "scale")}
        extra = parameters.get("recovered", 0.0) * parameters.get("scale", 0.0)
        growth = np.clip(1 + extra / np.maximum(distribution.sum(axis=-1), 1e-300), 0.5, 2)
        return Estimate(distribution * growth[..., None], rest | {"inversion": rest["inversion"] / growth})

    def predict(self, distribution: Array, parameters: Parameters) -> Array:
        factors = self._factors(float(parameters.get("inversion", 2.0)))
        return multiply(factors, distribution) + term(parameters, "baseline")


def _with_echoes(
    kind: type[Kernel],
    name: str,
    first: tuple[Array, Scale, Scale],
    echoes: ArrayLike,
    grid: Grid,
    window: Window,
    unit: str,
) -> Kernel:
    factor, axis, bins = first
    times, used = measured_axis(echoes, "echo time", window)
    early, late = extent(times[used], "echo time")
    # Slow decays differ from row to row, so no baseline can stand in for them.
    values = log_grid(grid, early, 30 * late, times.size, MAP_BINS)
    check_size(1, bins.values.size * values.size)
    scales = (axis, Scale(times, "echo time", unit)), (bins, Scale(values, "T2", unit, True))
    return kind(name, (factor, decays(times, 1 / values)), *scales, np.tile(used, axis.values.size))


def _pair(grid: tuple[Grid, Grid] | int | None) -> tuple[Grid, Grid]:
    if grid is None or isinstance(grid, int):
        return grid, grid
    if len(grid) != 2:
        raise ValueError("the grid of a map is a number of bins, or a pair with one grid for each side")
    return grid


def t1_t2(
    recovery: ArrayLike,
    echoes: ArrayLike,
    *,
    grid: tuple[Grid, Grid] | int | None = None,
    window: Window = None,
    unit: str = "",
) -> Kernel:
    """A T1-T2 map from data of shape (recovery times, echo times), with the inversion fitted.

    ``grid`` is the bins along each side (32 by default), or a pair of grids. ``window`` limits the echoes.
    """
    axis, _ = measured_axis(recovery, "recovery time", None)
    first, last = extent(axis, "recovery time")
    values = log_grid(_pair(grid)[0], first, 2 * last, axis.size, MAP_BINS)
    side = Scale(axis, "recovery time", unit, is_geometric(axis)), Scale(values, "T1", unit, True)
    return _with_echoes(
        RecoveryMap, "t1-t2", (1 - 2 * decays(axis, 1 / values), *side), echoes, _pair(grid)[1], window, unit
    )


def d_t2(
    b: ArrayLike,
    echoes: ArrayLike,
    *,
    grid: tuple[Grid, Grid] | int | None = None,
    window: Window = None,
    unit: str = "",
    b_unit: str = "",
) -> Kernel:
    """A D-T2 map from data of shape (b-values, echo times). The options are those of ``t1_t2``."""
    axis, _ = measured_axis(b, "b", None)
    values = log_grid(_pair(grid)[0], *diffusion_range(axis), axis.size, MAP_BINS)
    side = Scale(axis, "b", b_unit), Scale(values, "D", inverse_unit(b_unit), True)
    return _with_echoes(DecayMap, "d-t2", (decays(axis, values), *side), echoes, _pair(grid)[1], window, unit)
