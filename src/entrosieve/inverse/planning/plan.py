"""``plan``: where to measure, by Bayesian design."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array, finite, positive, whole
from ...compute.progress import waiting
from ...compute.result import Result
from ...kernels.base import Kernel, Scale
from ...kernels.linear import multiply
from ...kernels.plain import as_kernel
from ...noise.base import Noise, Trial, Weighting
from ..invert.sines import sines_on
from ..problem.posing import as_noise
from ..solution import Solution
from .a_optimal import best_rows, covariance_after

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

SIGNAL_TO_NOISE = 300.0
MAX_SIZE = 1000
LENGTHS = 0.03, 0.06, 0.12  # of the grid: the prior's features


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Result):
    """The best places to measure, most useful first.

    Attributes
    ----------
    selected, positions
        The candidates' indices, from 0, and their values on the axis.
    error
        The expected error of the distribution after each point, as a share of that before any.
    least_error
        The same, were every candidate measured.
    """

    selected: Array
    positions: Array
    error: Array
    least_error: float
    axis: Scale

    @property
    def gains(self) -> Array:
        """The fall in ``error`` that each point buys."""
        return -np.diff(self.error, prepend=1.0)

    def summary(self) -> str:
        table = self.to_frame().to_string(index=False, float_format="{:.4g}".format, max_rows=40)
        return f"{table}\nMeasuring every candidate would leave an error of {self.least_error:.3g}."

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        places = np.reshape(self.positions, (self.selected.size, -1)).T
        columns = dict(zip((self.axis.label, "echo time"), places, strict=False))
        return pd.DataFrame({"index": self.selected} | columns | {"error": self.error, "gain": self.gains})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the error that remains after each point."""
        from ...plots.curves import draw_errors

        return draw_errors(
            ax, 0, np.r_[1, self.error], self.least_error, ("expected error", "every candidate")
        )


@waiting("Planning")
def plan(
    kernel: Kernel | ArrayLike,
    size: int,
    pilot: Solution | ArrayLike | None = None,
    sigma: ArrayLike | Noise | None = None,
    total: float | None = None,
) -> Plan:
    """Choose the ``size`` rows of a kernel whose measurement leaves the least expected squared error.

    The distribution gets a Gaussian prior with features of several widths, and points are added greedily
    and then exchanged (A-optimal design). Nuisance terms are taken as known.

    Parameters
    ----------
    kernel
        A matrix or a kernel from ``entrosieve.kernels``, with one row for each candidate.
    size
        How many to choose.
    pilot
        An earlier fit on the same grid, or a distribution: the plan then looks closely where it has mass.
    sigma, total
        The noise, as for ``invert``, and the distribution's mass. By default the pilot's, or a signal-to-noise ratio of 300.

    Examples
    --------
    >>> from entrosieve import kernels
    >>> plan(kernels.t2(np.arange(1, 1001)), 8).selected.size
    8
    """
    kernel = as_kernel(kernel)
    points = kernel.shape[0]
    allowed = kernel.used[:points]
    size = whole(size, "size", 1, min(int(allowed.sum()), MAX_SIZE))
    expected = _expected(kernel, pilot)
    mass = expected.sum() if total is None else positive(total, "total")
    features, importance = _prior(kernel.grid_shape, expected * mass / expected.sum(), pilot is not None)
    # A candidate has one row, or two if it is complex.
    rows = multiply(kernel.factors, features).T
    weighting = _weighting(kernel, sigma, pilot, expected.ravel() * mass / expected.sum())
    noise = np.ones(len(rows)) if weighting.spread is None else weighting.spread
    rows = (rows / (weighting.level * noise)[:, None]).reshape(-1, points, len(features)).swapaxes(0, 1)
    correlation = None
    if weighting.mixing is not None:
        root = weighting.mixing.colour(np.eye(len(noise)))[:, :points]
        correlation = root.T @ root

    selected = best_rows(rows, importance, size, allowed, correlation)
    errors = [
        np.sqrt(covariance_after(rows, part, correlation).diagonal() @ importance)
        for part in [*(selected[: k + 1] for k in range(size)), np.flatnonzero(allowed)]
    ]
    places = [
        axis.values[i]
        for axis, i in zip(kernel.axes, np.unravel_index(selected, kernel.data_shape), strict=True)
    ]
    return Plan(
        selected,
        places[0] if len(places) == 1 else np.column_stack(places),
        np.array(errors[:-1]),
        float(errors[-1]),
        kernel.axes[0],
    )


def _weighting(kernel: Kernel, sigma: Any, pilot: Any, expected: Array) -> Weighting:
    """Return the noise on the expected curve. Counts give their own level; otherwise the pilot or the signal does."""
    fitted = isinstance(pilot, Solution)
    known = np.ravel(pilot.sigma if fitted else [])
    known = known[np.isfinite(known)]
    signal = expected.sum() * np.prod([np.abs(factor).max() for factor in kernel.factors])
    typical = float(np.median(known)) if known.size else signal / SIGNAL_TO_NOISE
    if sigma is None:
        return Weighting(level=typical)
    curve = kernel.predict(expected, pilot.parameters if fitted else {})
    found = as_noise(kernel, sigma).weighting(
        Trial(
            curve,
            curve,
            typical,
            kernel.order,
            kernel.data_shape,
        )
    )
    level = found.least_level or typical / (1.0 if found.spread is None else float(np.median(found.spread)))
    return found._replace(level=level) if np.isnan(found.level) else found


def _expected(kernel: Kernel, pilot: Solution | ArrayLike | None) -> Array:
    if pilot is None:
        return np.ones(kernel.grid_shape) / kernel.shape[1]
    expected = finite(pilot.distribution if isinstance(pilot, Solution) else pilot, "pilot")
    moved = isinstance(pilot, Solution) and kernel.grids[0].logarithmic and pilot.grids[0].logarithmic
    if expected.shape != kernel.grid_shape or (moved and not np.allclose(pilot.grid, kernel.grid, atol=0)):  # type: ignore[union-attr]
        raise ValueError(
            "the pilot is on another grid than the kernel: build the kernel with grid=pilot.grid"
        )
    if not expected.max() > 0:
        raise ValueError("the pilot has no mass: leave it out")
    return np.maximum(expected, 0)


def _prior(shape: tuple[int, ...], expected: Array, focused: bool) -> tuple[Array, Array]:
    """Return orthogonal rows whose N(0, 1) mixtures are the prior, and each one's share of its variance."""
    from scipy import ndimage

    sines = sines_on(shape)
    frequency = np.linalg.norm(sines.orders[:, : len(shape)], axis=1) * np.pi
    spectrum = sum(length ** len(shape) * np.exp(-((length * frequency) ** 2) / 2) for length in LENGTHS)
    kept = spectrum > 1e-4 * np.max(spectrum)
    features = sines.values[kept] * np.sqrt(np.asarray(spectrum)[kept, None])
    features /= np.sqrt((features**2).sum(axis=0).mean())
    if focused:
        expected = ndimage.gaussian_filter(expected, 0.03 * np.array(shape)) + 0.05 * expected.mean()
    _, strength, directions = np.linalg.svd(features * expected.ravel(), full_matrices=False)
    return strength[:, None] * directions, (strength / strength[0]) ** 2 / np.sum(
        (strength / strength[0]) ** 2
    )
