"""What a kernel is: a linear map from a grid to an axis, with the nuisance terms and the noise of its experiment."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, reduce
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array, vector, whole
from ..compute.result import Result
from ..noise.base import Noise, Trial
from ..noise.gaussian import Gaussian
from .linear import Estimate, LinearModel, Parameters, multiply
from .nuisance import Bank, Nuisance, Offset
from .priors import Prior

BINS = 100
SLOWEST = 20  # times the length of a decay: the slowest that its default grid holds
MAX_BINS = 10_000
MAX_ENTRIES = 10**9

Window = tuple[float | None, float | None] | None
Grid = ArrayLike | int | None


class Scale(NamedTuple):
    """Values along one side of a kernel, with what a plot calls them."""

    values: Array
    name: str
    unit: str = ""
    logarithmic: bool = False
    labels: tuple[str, ...] = ()  # of bins that have names, and no order

    def spelt(self, position: float) -> str:
        return self.labels[round(position)] if self.labels else f"{position:.3g}"

    @property
    def is_ordered(self) -> bool:
        return not self.labels

    @property
    def label(self) -> str:
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def between(self, low: float | None, high: float | None) -> Array:
        """Return the share of each bin that lies between two positions."""
        ends = np.array([-np.inf if low is None else low, np.inf if high is None else high], float)
        if not ends[0] < ends[1]:
            raise ValueError(f"the lower cut-off must be below the upper, but they are {low} and {high}")
        x = self.values
        if self.logarithmic:
            x, ends = np.log(x), np.log(np.maximum(ends, 1e-300))
        step = np.gradient(x) if x.size > 1 else np.ones(1)
        edges = np.r_[x[0] - step[0] / 2, (x[1:] + x[:-1]) / 2, x[-1] + step[-1] / 2]
        return np.diff(np.clip(edges, *ends)) / np.diff(edges)


class Quick(NamedTuple):
    """Non-negative least-squares fits of a stack under white noise, with a baseline if the kernel can have one."""

    estimate: Estimate
    squares: Array  # of the residuals
    excess: Array  # the chi-square of the part of them that a distribution of either sign would fit
    noise: Array


@dataclass(frozen=True, eq=False, repr=False)
class Kernel(Result):
    """The map from a distribution on ``grid`` to measurements along ``axis``.

    ``kernel @ distribution`` and ``numpy.asarray(kernel)`` work as for a matrix.
    """

    name: str
    factors: tuple[Array, ...]
    axes: tuple[Scale, ...]
    grids: tuple[Scale, ...]
    used: Array

    _: KW_ONLY
    nuisance: tuple[Nuisance, ...] = (Offset(),)
    names: Any = None  # the pandas index of the measurements, if they came with one
    noise: Noise = Gaussian()  # noqa: RUF009

    takes_complex: ClassVar[bool] = False
    takes_stacks: ClassVar[bool] = True
    listed: ClassVar[tuple[str, ...]] = ()  # optional terms that a result lists as 0 where they are off
    accuracy: ClassVar[float] = 1e-4  # a smaller share of misfit is no cause for a warning
    steep_weightings: ClassVar[bool] = False  # whether they would make a peak of any trace
    least_signal: ClassVar[float] = 11.0  # the fall in chi-square that tells a signal from noise
    most_precision: ClassVar[float] = (
        0.0  # in photons or squared signal-to-noise: up to it, ``prior`` is used
    )
    refinements: ClassVar[int] = 0  # how often the linear model is made again about a trial solution

    def __init_subclass__(cls, stacks: bool = False) -> None:
        """A subclass is given one curve at a time, unless it says that its methods treat a stack's curves alike."""
        cls.takes_stacks = stacks

    @property
    def adapts(self) -> bool:
        """Whether each curve needs a linear model of its own."""
        return not self.takes_stacks or any(nuisance.adapts for nuisance in self.nuisance)

    @property
    def peak_width(self) -> float:
        """That of the field's usual peak, in the log of the grid; 0 for a set share of the grid."""
        return 0.0

    @property
    def lines_expected(self) -> float:
        """A further head start for sharp lines, in log evidence."""
        return 0.0

    @property
    def parameter_names(self) -> tuple[str, ...]:
        return tuple(name for nuisance in self.nuisance for name in nuisance.names)

    @property
    def axis(self) -> Array:
        """The measured axis; of a map, the first."""
        return self.axes[0].values

    @property
    def grid(self) -> Array:
        """The position of each bin; of a map, along its first side."""
        return self.grids[0].values

    @cached_property
    def order(self) -> Array:
        """The rows in use, in the order of the axes."""
        rows = np.arange(self.used.size).reshape(-1, *self.data_shape)
        for k, axis in enumerate(self.axes, 1):
            rows = rows.take(np.argsort(axis.values, kind="stable"), axis=k)
        return rows.ravel()[self.used[rows.ravel()]]

    @cached_property
    def data_shape(self) -> tuple[int, ...]:
        return tuple(axis.values.size for axis in self.axes)

    @cached_property
    def grid_shape(self) -> tuple[int, ...]:
        return tuple(grid.values.size for grid in self.grids)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return math.prod(self.data_shape), math.prod(self.grid_shape)

    @property
    def matrix(self) -> Array:
        """The full matrix. For a map it is large, and no fit needs it."""
        return self.to_data(reduce(np.kron, self.factors).T).reshape(self.shape[::-1]).T

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.matrix, dtype=dtype, copy=copy)

    def __matmul__(self, distribution: ArrayLike) -> Array:
        return self.to_data(multiply(self.factors, np.ravel(distribution)))

    def summary(self) -> str:
        points, bins = (" x ".join(map(str, shape)) for shape in (self.data_shape, self.grid_shape))
        return f"{self.name} kernel: {points} measurements, {bins} bins"

    def trial(self, data: Array, about: Estimate | None, level: float = np.nan) -> Trial:
        """Return what a noise model looks at."""
        return Trial(data, about and self.predict(*about), level, self.order, self.data_shape)

    def to_rows(self, data: Array) -> Array:
        """Return curves as real numbers, one for each row of the linear model."""
        return data.reshape(*data.shape[: -len(self.axes)], -1)

    def to_data(self, rows: Array) -> Array:
        """Undo ``to_rows``."""
        return rows.reshape(*rows.shape[:-1], *self.data_shape)

    def members(self) -> list[tuple["Kernel", dict[str, float]]]:
        """Return a kernel for each value in its bank, with that value; without a bank, itself."""
        for bank in self.nuisance:
            if isinstance(bank, Bank):
                rest = tuple(other for other in self.nuisance if other is not bank)
                return [
                    (replace(self, factors=(bank.matrix_at(x),), nuisance=rest), {bank.names[0]: x})
                    for x in bank.values
                ]
        return [(self, {})]

    def from_magnitudes(
        self, curves: Array, quick: Callable[[Array], Quick], has_floors: bool
    ) -> tuple[Array, Estimate | None]:
        """Return real curves with any signs that a modulus took, and a fit with their noise floors."""
        return curves, None

    def prior(self, rng: np.random.Generator) -> Prior:
        """Return what the field expects of a weak curve."""
        return Prior([], {})

    @property
    def rival(self) -> "Kernel | None":
        """A fuller model on the same grid, for the curves that show enough ``signs_of_need`` of it."""
        return None

    def signs_of_need(self, curves: Array) -> Array:
        """Return the standard errors by which each curve needs this kernel, and not the one whose rival it is."""
        return np.zeros(len(curves))

    def for_image(self, pixels: Array) -> "Kernel":
        """Return the kernel with what the sum of an image's curves, along its last axis, shows without a fit."""
        return self

    def shared_by(self, curves: Array, fit: Callable[["Kernel", Array], Estimate]) -> "Kernel":
        """Return the kernel with what a stack's curves, in rows, tell of the instrument that they have in common."""
        return self

    def allows(self, parameters: Parameters) -> Array:
        """Say which values of the nuisance terms physics allows."""
        values = [parameters.get(name, 0.0) for nuisance in self.nuisance for name in nuisance.positive]
        return reduce(np.minimum, values, np.zeros(())) >= 0

    def start(self, data: Array) -> Estimate | None:
        """Return a first account of a curve, if its optional terms are always to be tried."""
        return None

    def watched(self) -> Array:
        """Return the rows whose misfit has the optional terms tried otherwise."""
        return np.empty(0, int)

    def linearise(self, data: Array, total: float | None, about: Estimate | None) -> LinearModel:
        """Return the linear model for ``data``, in rows, close to a trial solution."""
        return self._with_nuisance(LinearModel(self.factors, data, offset=False, total=total), about)

    def _with_nuisance(self, model: LinearModel, about: Estimate | None) -> LinearModel:
        for nuisance in self.nuisance:
            model = nuisance.linearise(self, model, about)
        return model

    def interpret(self, distribution: Array, parameters: Parameters) -> Estimate:
        """Turn solutions of the linear model, with any leading axes, into the experiment's terms."""
        return reduce(
            lambda found, nuisance: nuisance.interpret(found),
            self.nuisance,
            Estimate(distribution, parameters),
        )

    def signal(self, factors: tuple[Array, ...], distribution: Array) -> Array:
        """Return the rows that a distribution alone implies."""
        return multiply(factors, distribution)

    def factors_at(self, parameters: Parameters) -> tuple[Array, ...]:
        return next(
            filter(None, (nuisance.factors(self, parameters) for nuisance in self.nuisance)), self.factors
        )

    def predict(self, distribution: Array, parameters: Parameters) -> Array:
        """Return the rows that a distribution and the fitted nuisance terms imply."""
        rows = self.signal(self.factors_at(parameters), distribution)
        for nuisance in self.nuisance:
            rows = nuisance.adjust(rows, Estimate(distribution, parameters))
        return rows

    def objections(self, data: Array, estimate: Estimate, whiten: Callable[[Array], Array]) -> list[str]:
        """Return the failures of the field's own tests of the data, which then explain any misfit."""
        return []

    def weightings(self, bins: Array) -> list[dict[str, Array]]:
        """Return the field's other measures of amount, as the signal that a unit of each gives in these bins.

        There is a set of them for each guess at what is not known of the sample.
        """
        return []

    def derived(self, distribution: Array, parameters: Parameters) -> dict[str, Array]:
        """Return the figures that this experiment's field reports, for distributions along the last axis."""
        return {}

    def peak_figures(self, peaks: Any) -> dict[str, Any]:
        """Return the field's further columns for a table of peaks."""
        return {}

    def warnings(self, distribution: Array, parameters: Parameters) -> list[str]:
        """Return what this experiment's field would find wrong with a fit."""
        return []


def check_size(rows: int, bins: int) -> None:
    if bins > MAX_BINS or rows * bins > MAX_ENTRIES:
        raise ValueError(
            f"a kernel of {rows:,} x {bins:,} is past the limit of {MAX_BINS:,} bins and "
            f"{MAX_ENTRIES:,} entries: use a coarser grid, or average neighbouring points"
        )


def measured_axis(
    values: ArrayLike, name: str, window: Window, *, signed: bool = False
) -> tuple[Array, Array]:
    """Return a checked copy of an axis, and which of its points lie in the window."""
    axis = vector(values, name).copy()
    low, high = window or (None, None)
    used = (axis >= (-np.inf if low is None else low)) & (axis <= (np.inf if high is None else high))
    if not used.any():
        raise ValueError(
            f"the window {window} holds no {name}: they run from {axis.min():g} to {axis.max():g}"
        )
    if axis[used].min() < 0 and not signed:
        raise ValueError(
            f"{name} must not be negative, but reaches {axis.min():g}: check the column, or set a window"
        )
    return axis, used


def extent(axis: Array, name: str) -> tuple[float, float]:
    """Return the first positive value of an axis and its last."""
    above = axis[axis > 0]
    if not above.size:
        raise ValueError(f"{name} has no value above zero, so no grid follows from it: check the column")
    return float(above.min()), float(above.max())


def log_grid(grid: Grid, low: float, high: float, rows: int, bins: int = BINS) -> Array:
    """Return the user's grid, or that many bins in equal ratios from low to high."""
    if grid is None or isinstance(grid, int | np.integer):
        values = np.geomspace(low, high, bins if grid is None else whole(int(grid), "grid", 2, MAX_BINS))
    else:
        values = vector(grid, "grid").copy()
        if isinstance(grid, tuple) and values.size == 2 and values.min() > 0:
            values = np.geomspace(values[0], values[1], bins)
        steps = np.diff(values)
        if values.min() <= 0 or not ((steps > 0).all() or (steps < 0).all()):
            raise ValueError("grid must be positive and in order, without repeats")
    check_size(rows, values.size)
    return values


def decays(axis: Array, rates: Array) -> Array:
    """Return ``exp(-axis * rates)`` for every pair."""
    exponent = np.multiply.outer(np.maximum(axis, 0), -rates)
    # Numbers that underflow slow every later product down.
    np.maximum(exponent, -100.0, out=exponent)
    return np.exp(exponent, out=exponent)
