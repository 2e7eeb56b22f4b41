"""``select_jointly``: one set of relevant measurements for a whole family of curves."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from ...compute.arrays import Array, finite, unmasked, whole
from ...compute.progress import waiting
from ...compute.result import Result
from ...kernels.base import Kernel
from ...kernels.plain import as_kernel
from ...noise.gaussian import Gaussian
from ..problem.posing import Posing
from .a_optimal import Criterion, best_rows

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

HELD_OUT, MOST_CURVES, LEAST_CURVES = 0.2, 50_000, 10
WORTHWHILE = 0.03  # the share by which a point must lower the held-out error


@dataclass(frozen=True, eq=False, repr=False)
class JointSelection(Result):
    """The measurements from which the rest of a family's curves can best be predicted.

    Attributes
    ----------
    selected
        Their indices, from 0, most useful first.
    errors
        The root-mean-square error on held-out curves, from the first one, two and so on of them.
    noise
        The noise's standard deviation, below which that error cannot fall by much.
    """

    selected: Array
    errors: Array
    noise: float
    mean: Array
    weights: Array

    def predict(self, values: ArrayLike) -> Array:
        """Return whole curves from their values at ``selected``, along the last axis."""
        seen = finite(values, "values")
        if seen.shape[-1:] != self.selected.shape:
            raise ValueError(
                f"values has shape {seen.shape}: give the {self.selected.size} at selected, as data[..., selected]"
            )
        return self.mean + (seen - self.mean[self.selected]) @ self.weights

    def summary(self) -> str:
        return (
            f"{self.selected.size} of {self.mean.size:,} measurements (counted from 0): {', '.join(map(str, self.selected))}\n"
            f"They predict held-out curves to {self.errors[-1]:.3g}; the noise is {self.noise:.3g}."
        )

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame({"index": self.selected, "held_out_error": self.errors})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the held-out error against the number of points."""
        from ...plots.curves import draw_errors

        return draw_errors(ax, 1, self.errors, self.noise, ("held-out error", "noise"))


@waiting("Selecting")
def select_jointly(
    kernel: Kernel | ArrayLike,
    data: ArrayLike,
    size: int | None = None,
    *,
    rng: int | np.random.Generator = 0,
) -> JointSelection:
    """Choose the measurements that predict all others, for a family of curves along the last axis.

    Each step takes the measurement that most lowers the squared residual, summed over the family (after
    Rebollo-Neira and Plastino 2001, Theorem 1). A measurement moves the fit along its column of the family's own
    covariance within the kernel's range, so its gain counts only what the chosen values alone can predict. A
    fifth of the curves is held out.

    Parameters
    ----------
    kernel
        A matrix, or a kernel with real data and one axis.
    data
        At least ten curves. Those with NaN are left out, and at most 50,000 are drawn.
    size
        How many measurements. By default, until one more lowers the error by less than 3%.
    rng
        The seed of the split.
    """
    kernel = as_kernel(kernel, copy=False)
    stack = unmasked(data)
    if kernel.adapts or kernel.noise.adapts or len(kernel.axes) > 1 or stack.shape[-1:] != kernel.data_shape:
        raise ValueError(
            f"joint selection needs a linear kernel with one axis, and curves of its length, not data of shape {stack.shape}"
        )
    curves = stack.reshape(-1, stack.shape[-1])
    curves = curves[np.random.default_rng(rng).permutation(len(curves))[:MOST_CURVES]]
    curves = kernel.to_rows(
        finite(
            curves[np.isfinite(curves).all(axis=1) & curves.any(axis=1)],
            "data",
            allow_complex=kernel.takes_complex,
        )
    )
    if len(curves) < LEAST_CURVES:
        raise ValueError(
            f"joint selection needs at least {LEAST_CURVES} whole curves, but there are {len(curves)}"
        )
    held, known = np.split(curves, [round(HELD_OUT * len(curves))])
    mean = known.mean(axis=0)
    unit = np.abs(known - mean).max() or 1.0
    compression = Posing(kernel, Gaussian(), None, True).blank_problems()[0].compression
    centred = (known - mean) * kernel.used / unit
    inside = centred @ compression.basis.T
    _, strength, turn = np.linalg.svd(inside / np.sqrt(len(known) - 1), full_matrices=False)
    spare = compression.count - inside.shape[1]
    variance = (
        np.sum((centred - inside @ compression.basis) ** 2) / (spare * (len(known) - 1))
        if spare > 3
        else np.median(strength**2)
    )
    variance = max(variance, 1e-14)
    # The family's own variation is what stands above the edge of the noise's eigenvalues.
    real = int(np.sum(strength**2 > variance * (1 + np.sqrt(inside.shape[1] / len(known))) ** 2)) or 1
    signal = np.maximum(strength[:real] ** 2 - variance, 1e-3 * variance)
    modes = np.sqrt(signal)[:, None] * (turn[:real] @ compression.basis)
    criterion = Criterion(modes.T[:, None] / np.sqrt(variance), np.diag(np.sqrt(signal)))

    def fitted(count: int) -> JointSelection:
        selected, errors = best_rows(criterion, count, kernel.used), []
        for seen in (selected[: k + 1] for k in range(count)):
            weights = np.linalg.solve(
                modes[:, seen].T @ modes[:, seen] + variance * np.eye(seen.size), modes[:, seen].T @ modes
            )
            errors.append(
                np.sqrt(
                    np.mean(
                        (((held[:, seen] - mean[seen]) @ weights + mean - held)[:, kernel.used] / unit) ** 2
                    )
                )
                * unit
            )
        return JointSelection(selected, np.array(errors), float(np.sqrt(variance) * unit), mean, weights)

    if size is not None:
        return fitted(whole(size, "size", 1, min(compression.count, 1000)))
    errors = fitted(min(real + 4, compression.count)).errors
    return fitted(1 + int(np.max(np.flatnonzero(errors[1:] < (1 - WORTHWHILE) * errors[:-1]) + 1, initial=0)))
