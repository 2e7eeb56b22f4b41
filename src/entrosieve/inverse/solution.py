"""What a selection and an inversion share: a distribution on a grid, and its fit to a curve."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array, finite
from ..compute.result import Result
from ..kernels.base import Kernel, Scale
from ..kernels.linear import Estimate, Parameters, mean_of
from ..kernels.plain import as_kernel
from ..kernels.words import Words
from .diagnosis import residual_warnings
from .problem.curves import Problem

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


def solution_fields(problem: Problem, estimate: Estimate) -> dict[str, Any]:
    """Return the fields of a ``Solution`` from the estimate of a single curve."""
    kernel, compression = problem.kernel, problem.compression
    distribution, parameters = estimate
    noise, fitted = problem.noise[0] * problem.frame.spread, kernel.predict(distribution, parameters)
    if len(kernel.grids) > 1:
        # A map's bins are so coarse that its fit has to show the lines where they lie, between them.
        fitted = fitted + problem.between_bins()
    sigma, used = noise[: kernel.shape[0]], compression.weights[: kernel.shape[0]] > 0
    curve, bias, whitened = problem.data[0].copy(), problem.frame.weighting.bias, np.empty(0)
    if compression.mixing is not None or bias is not None:
        whitened = kernel.to_data(
            compression.whitened(curve - fitted - (0 if bias is None else bias)) / problem.noise[0]
        )
    return {
        "distribution": distribution.reshape(kernel.grid_shape),
        "parameters": dict.fromkeys(kernel.listed, 0.0) | dict(parameters),
        "sigma": float(sigma.min()) if _is_uniform(sigma) else sigma.reshape(kernel.data_shape),
        "data": kernel.to_data(curve),
        "fitted": kernel.to_data(fitted),
        "used": used.reshape(kernel.data_shape),
        "axes": kernel.axes,
        "grids": kernel.grids,
        "whitened": whitened,
    }


def on_same_grid(kernel: Kernel | ArrayLike, grids: tuple[Scale, ...]) -> Kernel:
    """Return a kernel to predict with, unless its bins are not those of the fit."""
    other = as_kernel(
        np.atleast_2d(kernel) if not isinstance(kernel, Kernel) and np.ndim(kernel) == 1 else kernel
    )
    if other.shape[1] != (bins := math.prod(grid.values.size for grid in grids)):
        raise ValueError(f"the kernel has {other.shape[1]} bins, but the distribution has {bins}")
    for ours, theirs in zip(grids, other.grids, strict=False):
        differ = ours.values.size != theirs.values.size or not np.allclose(ours.values, theirs.values, atol=0)
        if "bin" not in (ours.name, theirs.name) and (differ or ours.labels != theirs.labels):
            raise ValueError("the kernel has another grid than the fit: build it with grid=result.grid")
    return other


def require_noise(problem: Problem, alternatives: str = "") -> None:
    if np.isnan(problem.noise[0]):
        raise ValueError(
            "the kernel can fit these data exactly, so their noise cannot be estimated: "
            f"give sigma, the noise's standard deviation{alternatives}"
        )


def _is_uniform(sigma: Array) -> bool:
    return bool(np.isnan(sigma).any() or np.ptp(sigma[np.isfinite(sigma)]) == 0)


def typical_noise(sigma: ArrayLike) -> float:
    """Return the median noise of the measurements in use; NaN where it is not known."""
    values = np.ravel(sigma)
    return float(np.median(values[~np.isinf(values)]))


def log_mean(distribution: Array, grid: Array) -> Array:
    """Return the geometric mean of the grid under each distribution; NaN where it has no mass."""
    return np.exp(mean_of(np.log(grid), np.abs(distribution)))


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Result):
    """A distribution and the curve that it explains.

    Attributes
    ----------
    distribution
        The mass in each bin, in the data's units.
    parameters
        The fitted nuisance terms by name, such as "baseline".
    sigma
        The noise's standard deviation, as given or estimated: one number, or one a measurement.
    data, fitted, used
        The curve (phased, if it was complex), its fit, and which points were in the window.
    """

    distribution: Array
    parameters: Parameters
    sigma: float | Array
    data: Array
    fitted: Array
    used: Array
    axes: tuple[Scale, ...]
    grids: tuple[Scale, ...]
    # The residuals as white noise of size 1, where that takes more than dividing them by sigma.
    whitened: Array = field(default_factory=lambda: np.empty(0), kw_only=True)

    @property
    def grid(self) -> Array:
        """The position of each bin; for a plain matrix or named columns, its number."""
        return self.grids[0].values

    @property
    def words(self) -> Words:
        """The field's name and unit for each figure, as in ``words.heading("total")``."""
        return Words(self.axes, self.grids)

    @property
    def residuals(self) -> Array:
        """``data - fitted``."""
        return self.data - self.fitted

    @property
    def standardised_residuals(self) -> Array:
        """The residuals over the noise; zero outside the window."""
        return np.where(self.used, self.whitened if self.whitened.size else self.residuals / self.sigma, 0)

    def _residual_warnings(self) -> list[str]:
        if not self.data.size or np.isnan(self.sigma).any():
            return []
        order = np.ix_(*(np.argsort(axis.values, kind="stable") for axis in self.axes))
        scaled = self.standardised_residuals[order][self.used[order]]
        return residual_warnings(np.r_[scaled.real, scaled.imag] if np.iscomplexobj(scaled) else scaled)

    @property
    def baseline(self) -> float:
        """The fitted offset, or 0."""
        return self.parameters.get("baseline", 0.0)

    @property
    def total(self) -> float:
        """The distribution's mass."""
        return float(self.distribution.sum())

    @property
    def log_mean(self) -> float:
        """The geometric mean position; of a map, along its first side. NaN for a plain matrix."""
        if not self.grids[0].logarithmic:
            return np.nan
        return float(log_mean(self.distribution.reshape(self.grid.size, -1).sum(axis=1), self.grid))

    def predict(self, kernel: Kernel | ArrayLike | None = None) -> Array:
        """Return the fit, or the prediction for a kernel on the same grid: ``kernel @ distribution`` plus the nuisance terms."""
        if kernel is None:
            if not self.fitted.size:
                raise ValueError("this result was saved without its curve: pass the kernel to predict")
            return self.fitted.copy()
        other = on_same_grid(kernel, self.grids)
        return other.to_data(other.predict(self.distribution.ravel(), self.parameters))

    def expect(self, values: ArrayLike) -> float | Array:
        """Return ``sum(values * distribution)``. Divide by ``total`` for a mean."""
        return self._weights(values) @ self.distribution.ravel()

    def _weights(self, values: ArrayLike) -> Array:
        array, shape = finite(values, "values"), self.distribution.shape
        if array.shape[-len(shape) :] != shape:
            raise ValueError(f"values has shape {array.shape}: give one for each bin, {shape}")
        return array.reshape(*array.shape[: -len(shape)], -1)

    def to_frame(self) -> "pd.DataFrame":
        """Return the distribution, one row a bin. For impedance, ``gamma`` is the resistance per ln tau."""
        import pandas as pd

        frame = pd.DataFrame(_columns(self.grids) | {"mass": self.distribution.ravel()})
        return frame.assign(gamma=self.words.drawn(self.distribution)) if self.words.is_a_density else frame

    def fit_frame(self) -> "pd.DataFrame":
        """Return the curve, its fit and the residuals, one row a measurement."""
        import pandas as pd

        columns = _columns(self.axes)
        for name, values in ("data", self.data), ("fit", self.fitted), ("residual", self.residuals):
            if np.iscomplexobj(values):
                columns |= {f"{name}_real": values.real, f"{name}_imaginary": values.imag}
            else:
                columns[name] = values.ravel()
        return pd.DataFrame(columns | {"used": self.used.ravel()})

    def _plot(self, ax: "Axes | None", band: tuple[Array, ...] = (), peaks: Array | None = None) -> "Axes":
        from ..plots.curves import draw_distribution

        mass, *ends = map(self.words.drawn, (self.distribution, *band))
        return draw_distribution(
            ax, self.grids, mass, (ends[0], ends[1]) if ends else None, peaks, self.words.field.ordinate
        )

    def _plot_fit(self, ax: "Axes | None", selected: Array) -> "Axes":
        from ..plots.curves import draw_fit

        return draw_fit(
            ax, self.axes, self.data, self.predict(), self.used, selected, self.words.field.measured
        )

    def plot_residuals(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the residuals, in units of the noise where that is known."""
        from ..plots.curves import draw_residuals

        fitted, known = self.predict(), not np.isnan(self.sigma).any()
        residuals = self.standardised_residuals if known else self.residuals
        return draw_residuals(ax, self.axes, np.where(self.used, residuals, np.nan), fitted, known)

    def _headline(self, *, figures: bool = True) -> str:
        """Return the total, the log mean, the noise and the nuisance terms as one line."""
        values = {"total": self.total, "log_mean": self.log_mean} if figures else {}
        parts = [
            self.words.phrase(key, f"{value:.4g}") for key, value in values.items() if np.isfinite(value)
        ]
        if np.isfinite(self.sigma).any():
            parts.append(self.words.phrase("noise", f"{typical_noise(self.sigma):.3g}"))
        parts += [self.words.phrase(key, f"{value:.4g}") for key, value in self.parameters.items() if value]
        return ", ".join(parts)


def _columns(scales: tuple[Scale, ...]) -> dict[str, Array]:
    mesh = np.meshgrid(*(scale.values for scale in scales), indexing="ij")
    return {
        scale.label: np.array(scale.labels) if scale.labels else values.ravel()
        for scale, values in zip(scales, mesh, strict=True)
    }
