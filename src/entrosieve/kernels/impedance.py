"""The distribution of relaxation times behind an impedance spectrum."""

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array
from ..noise.proportional import Proportional
from .base import Grid, Kernel, Scale, Window, log_grid, measured_axis
from .linear import Parameters
from .nuisance import Linear
from .registry import Setup, experiment
from .units import factor_of

HERTZ = {"Hz": 1.0, "kHz": 1e3, "MHz": 1e6, "mHz": 1e-3, "rad/s": 0.5 / np.pi}


def _series(frequency: Array) -> dict[str, Array]:
    omega, none = 2 * np.pi * frequency, np.zeros(frequency.size)
    return {
        "resistance": np.r_[none + 1, none],
        "inductance": np.r_[none, omega],
        "elastance": np.r_[none, -1 / omega],
    }


class Impedance(Kernel):
    """Rows 0 to M - 1 are the real parts, and rows M to 2M - 1 the imaginary ones."""

    takes_complex = True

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
            np.column_stack(
                [self.factors[0][:, :: max(self.grid.size // 30, 1)], *_series(self.axis).values()]
            )[self.used]
            * weights
        )
        parts /= np.abs(parts).max(axis=0)
        options = np.r_[data.real, data.imag], np.r_[data.real, -data.imag]
        return min(options, key=lambda rows: nnls(parts, rows[self.used] * weights[:, 0], maxiter=10_000)[1])

    def to_data(self, rows: Array) -> Array:
        return rows[..., : self.axis.size] + 1j * rows[..., self.axis.size :]

    def derived(self, distribution: Array, parameters: Parameters) -> dict[str, Array]:
        return {
            "series_resistance": np.asarray(parameters["resistance"]),
            "inductance": np.asarray(parameters["inductance"]),
        }


def _in_hertz(setup: Setup) -> None:
    setup.axes[0] = setup.axes[0] * factor_of(setup.unit, HERTZ)


@experiment(signal="impedance", prepare=_in_hertz)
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
    series = tuple(Linear(*element) for element in _series(axis).items())
    return Impedance(
        "drt",
        (np.vstack([arcs.real, arcs.imag]),),
        *scales,
        np.tile(used, 2),
        nuisance=series,
        noise=Proportional(),
    )
