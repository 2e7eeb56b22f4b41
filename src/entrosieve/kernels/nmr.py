"""Relaxation and diffusion in nuclear magnetic resonance."""

import numpy as np
from numpy.typing import ArrayLike

from ..compute.arrays import Array
from .base import Grid, Kernel, Scale, Window, decays, extent, log_grid, measured_axis


def phased(data: Array, pattern: Array) -> Array:
    """Rotate complex curves onto the real line, so that they correlate positively with ``pattern``."""
    if not np.iscomplexobj(data):
        return data
    size = np.abs(data).max(axis=-1, keepdims=True)
    unit = data / np.where(size > 0, size, 1) * (pattern != 0)
    # The principal axis weighs each point by its signal, whatever its sign.
    real = (data * np.exp(-0.5j * np.angle((unit * unit).sum(axis=-1, keepdims=True)))).real
    return real * np.where(real @ pattern < 0, -1.0, 1.0)[..., None]


class Decay(Kernel):
    """A sum of falling exponentials, measured as real or complex echoes."""

    takes_complex = True

    def to_rows(self, data: Array) -> Array:
        early = 1 / (1 + np.argsort(np.argsort(np.where(self.used, self.axis, np.inf))))
        return phased(data, early * self.used)


def t2(time: ArrayLike, *, grid: Grid = None, window: Window = None, unit: str = "") -> Kernel:
    """Transverse relaxation (CPMG), or any sum of decays: ``exp(-time / T2)``.

    Complex echoes are phased. T2 is in the unit of ``time``.

    Parameters
    ----------
    time
        The time of each echo, in any order.
    grid
        The T2 values, or how many. By default 100, from twice the first time to three times the last.
    window
        ``(first, last)``: fit only the points in this range of the axis. Either may be None.
    unit
        The unit of ``time``, for labels.

    Examples
    --------
    >>> t2(np.arange(1, 501) * 0.2, unit="ms")
    t2 kernel: 500 measurements, 100 bins
    """
    axis, used = measured_axis(time, "time", window)
    first, last = extent(axis[used], "time")
    values = log_grid(grid, 2 * first, 3 * last, axis.size)
    scales = (Scale(axis, "time", unit),), (Scale(values, "T2", unit, True),)
    return Decay("t2", (decays(axis, 1 / values),), *scales, used)
