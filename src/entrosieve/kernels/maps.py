"""Two-dimensional NMR: the product of two kernels, which is never formed."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array
from .base import Grid, Kernel, Scale, Window, check_size, decays, extent, log_grid, measured_axis
from .linear import Estimate, LinearModel, Parameters
from .nmr import diffusion_range, inverse_unit, is_geometric, phased
from .nuisance import Nuisance, Offset
from .registry import Setup, experiment

MAP_BINS = 32


class DecayMap(Kernel, stacks=True):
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
    """Echo trains that rise from row to row."""

    def _trend(self) -> Array:
        return np.argsort(np.argsort(self.axis)) - (self.axis.size - 1) / 2 + 1e-9


class InversionDepth(Nuisance):
    """How far a map's magnetisation was inverted: 2 is fully, and 1 is saturation."""

    names, refinements = ("inversion",), 2

    def factors(self, kernel: Kernel, parameters: Parameters) -> tuple[Array, ...]:
        return 1 + float(parameters.get("inversion", 2.0)) / 2 * (kernel.factors[0] - 1), kernel.factors[1]

    def linearise(self, kernel: Kernel, model: LinearModel, about: Estimate | None) -> LinearModel:
        if about is None:
            first, last = kernel.to_data(model.target * kernel.used).sum(axis=1)[
                np.argsort(kernel.axis)[[0, -1]]
            ]
            origin = {"inversion": float(np.clip(1 - first / last, 0.5, 2)) if last > 0 else 2.0}
        else:
            origin = {
                "inversion": float(about.parameters["inversion"]),
                "scale": float(about.distribution.sum()),
            }
            # A change of the inversion is, up to the total, more of the fully recovered echo train in every row.
            train = kernel.factors[1] @ about.distribution.reshape(kernel.grid_shape).sum(axis=0)
            if train.any() and model.total is None:
                model = model.plus("recovered", np.tile(train, kernel.axis.size))
        return replace(model, factors=self.factors(kernel, origin), origin=origin)

    def interpret(self, estimate: Estimate) -> Estimate:
        distribution, parameters = estimate
        rest = {name: value for name, value in parameters.items() if name not in ("recovered", "scale")}
        extra = parameters.get("recovered", 0.0) * parameters.get("scale", 0.0)
        growth = np.clip(1 + extra / np.maximum(distribution.sum(axis=-1), 1e-300), 0.5, 2)
        return Estimate(distribution * growth[..., None], rest | {"inversion": rest["inversion"] / growth})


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


def _pair(grid: Any) -> tuple[Grid, Grid]:
    """Return a grid for each side: the same one, unless a pair of them was given."""
    is_pair = isinstance(grid, tuple | list) and len(grid) == 2 and not all(map(np.isscalar, grid))
    return tuple(grid) if is_pair else (grid, grid)


def _prepare_d_t2(setup: Setup) -> None:
    if "grid" in setup.options:  # a range is of T2, while the bins serve both sides
        setup.grid = setup.options.get("bins"), setup.grid
    setup.options["b_unit"] = setup.stated.get("b_unit", "")


@experiment(axes=2)
def t1_t2(
    recovery: ArrayLike,
    echoes: ArrayLike,
    *,
    grid: Grid | tuple[Grid, Grid] = None,
    window: Window = None,
    unit: str = "",
) -> Kernel:
    """A T1-T2 map from data of shape (recovery times, echo times), with the inversion fitted.

    ``grid`` is as for ``t2``, with 32 bins by default, and serves both sides; a pair of grids, such as
    ``((1, 5000), (0.1, 500))``, gives each its own. ``window`` limits the echoes.
    """
    axis, _ = measured_axis(recovery, "recovery time", None)
    first, last = extent(axis, "recovery time")
    values = log_grid(_pair(grid)[0], first, 2 * last, axis.size, MAP_BINS)
    side = Scale(axis, "recovery time", unit, is_geometric(axis)), Scale(values, "T1", unit, True)
    kernel = _with_echoes(
        RecoveryMap, "t1-t2", (1 - 2 * decays(axis, 1 / values), *side), echoes, _pair(grid)[1], window, unit
    )
    return replace(kernel, nuisance=(InversionDepth(), Offset()))


@experiment(axes=2, prepare=_prepare_d_t2)
def d_t2(
    b: ArrayLike,
    echoes: ArrayLike,
    *,
    grid: Grid | tuple[Grid, Grid] = None,
    window: Window = None,
    unit: str = "",
    b_unit: str = "",
) -> Kernel:
    """A D-T2 map from data of shape (b-values, echo times). The options are those of ``t1_t2``."""
    axis, _ = measured_axis(b, "b", None)
    values = log_grid(_pair(grid)[0], *diffusion_range(axis), axis.size, MAP_BINS)
    side = Scale(axis, "b", b_unit), Scale(values, "D", inverse_unit(b_unit), True)
    return _with_echoes(DecayMap, "d-t2", (decays(axis, values), *side), echoes, _pair(grid)[1], window, unit)
