"""The distribution of relaxation times behind an impedance spectrum."""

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
    log_grid,
    measured_axis,
    multiply,
    term,
)


class Impedance(Kernel):
    """Rows 0 to M - 1 are the real parts, and rows M to 2M - 1 the imaginary ones."""

    takes_complex = True
    parameter_names = "resistance", "inductance", "elastance"
    refinements = 1

    def _series(self) -> dict[str, Array]:
        omega, none = 2 * np.pi * self.axis, np.zeros(self.axis.size)
        return {
            "resistance": np.r_[none + 1, none],
            "inductance": np.r_[none, omega],
            "elastance": np.r_[none, -1 / omega],
        }

    def to_rows(self, data: Array) -> Array:
        if not np.iscomplexobj(data):
            raise ValueError(
                "impedance needs both its real and its imaginary part, as complex numbers or as two columns"
            )
        # Half the world saves -Z''. Only the right sign is a sum of resistors, capacitors and an inductor.
        from scipy.optimize import nnls

        weights = np.tile(1 / np.maximum(np.abs(data), 1e-9 * np.abs(data).max() + 1e-300), 2)[
            self.used, None
        ]
        parts = (
            np.column_stack([self.factors[0][:, :: max(self.grid.size // 30, 1)], *self._series().values()])[
                self.used
            ]
            * weights
        )
        parts /= np.abs(parts).max(axis=0)
        options = np.r_[data.real, data.imag], np.r_[data.real, -data.imag]
        return min(options, key=lambda rows: nnls(parts, rows[self.used] * weights[:, 0], maxiter=10_000)[1])

    def to_data(self, rows: Array) -> Array:
        return rows[..., : self.axis.size] + 1j * rows[..., self.axis.size :]

    def linearise(self, data: Array, total: float | None, about: Estimate | None) -> LinearModel:
        modulus = np.tile(np.abs(self.to_data(data)), 2)
        modulus = np.maximum(modulus / max(modulus.max(), 1e-300), 1e-9)
        power = 1.0
        if about is not None:
            # The noise grows with |Z| on most instruments, but not on all.
            residual, size = (data - self.predict(*about))[self.used], modulus[self.used]
            residual /= max(np.abs(residual).max(), 1e-300)
            power = min(
                (1.0, 0.5, 0.0),
                key=lambda p: (
                    np.log(np.mean((residual / size**p) ** 2) + 1e-300) + 2 * p * np.log(size).mean()
                ),
            )
        return LinearModel(
            self.factors, data, self._series(), spread=modulus**power, offset=False, total=total
        )

    def predict(self, distribution: Array, parameters: Parameters) -> Array:
        series = sum(term(parameters, name) * column for name, column in self._series().items())
        return multiply(self.factors, distribution) + series

    def derived(self, distribution: Array, parameters: Parameters) -> dict[str, Array]:
        return {
            "series_resistance": np.asarray(parameters["resistance"]),
            "inductance": np.asarray(parameters["inductance"]),
        }


def drt(frequency: ArrayLike, *, grid: Grid = None, window: Window = None) -> Kernel:
    """Impedance: ``Z = R + i w L + 1 / (i w C) + sum(distribution / (1 + i w tau))``, with w = 2 pi f.

    The distribution is the resistance at each time constant, in seconds. The series ``resistance``,
    ``inductance`` and ``elastance`` (1 / C) are fitted. Z'' may have either sign convention. Every term
    obeys Kramers-Kronig, so residuals that are not noise show that the data do not.

    Parameters
    ----------
    frequency
        In Hz, in any order.
    grid, window
        As for ``t2``. The default grid runs from 1 / w at the highest frequency to 10 / w at the lowest.
    """
    axis, used = measured_axis(frequency, "frequency", window)
    if axis.min() <= 0:
        raise ValueError("frequency must be above zero: drop the direct-current point")
    omega = 2 * np.pi * axis
    values = log_grid(grid, 1 / omega[used].max(), 10 / omega[used].min(), 2 * axis.size)
    arcs = 1 / (1 + 1j * np.outer(omega, values))
    scales = (Scale(axis, "frequency", "Hz", True),), (Scale(values, "time constant", "s", True),)
    return Impedance("drt", (np.vstack([arcs.real, arcs.imag]),), *scales, np.tile(used, 2))
