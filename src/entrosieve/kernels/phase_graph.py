"""Hennig's extended phase graph of a CPMG train, whose pulses turn by less than 180 degrees."""

from functools import cached_property

import numpy as np

from ..compute.arrays import Array
from ..compute.jit import entry, paced
from ..compute.lanes import each
from .units import SECONDS

ANGLES = np.arange(90.0, 181.0)  # degrees. One above 180 gives the echoes of its mirror below
USUAL_T1 = 1.0  # seconds: that of tissue, to which the echoes are not sensitive
MOST_ECHOES = 512


@entry
def _echoes(kept: Array, stored: float, angles: Array, out: Array) -> None:
    """Fill in (angle, echo, T2). Over half a spacing, transverse states keep ``kept``; over a whole one, the others ``stored``.

    Only states of odd order meet a pulse. Row k holds order 2k + 1, dephasing or rephasing.
    """
    count, size = out.shape[1], kept.size
    for a in paced(angles.size):
        cosine, sine = np.cos(np.radians(angles[a])), np.sin(np.radians(angles[a]))
        leaving, coming, along = (
            np.zeros((count + 1, size)),
            np.zeros((count + 1, size)),
            np.zeros((count + 1, size)),
        )
        leaving[0] = kept
        for echo in range(count):
            # Higher orders cannot come back before the train ends.
            reach = min(echo + 1, count - echo)
            carried = np.zeros(size)
            for k in range(reach):
                for j in each(size):
                    even, odd = (leaving[k, j] + coming[k, j]) / 2, (leaving[k, j] - coming[k, j]) / 2
                    turned = cosine * odd + sine * along[k, j]
                    along[k, j] = (cosine * along[k, j] - sine * odd) * stored
                    leaving[k, j], coming[k, j] = carried[j], 0.0
                    carried[j] = (even + turned) * kept[j] ** 2
                    coming[k - 1, j] = (even - turned) * kept[j] ** 2
            leaving[reach], leaving[0] = carried, coming[-1]
            out[a, echo] = coming[-1] / kept


def echo_numbers(time: Array) -> Array | None:
    """Return the number of each echo, if all come at multiples of one spacing."""
    times = np.unique(time)
    if times.size < 4 or times[0] <= 0:
        return None
    gaps = np.diff(times)
    numbers = np.rint(time / gaps[gaps < 1.5 * gaps.min()].mean())
    is_even = np.abs(time - numbers * times[-1] / max(numbers.max(), 1)).max() < 0.1 * gaps.min()
    return numbers.astype(int) if is_even and numbers.min() >= 1 and numbers.max() <= MOST_ECHOES else None


def usual_unit(spacing: float) -> str:
    """No scanner spaces its echoes by a tenth of a second, or by a tenth of a millisecond."""
    return "s" if spacing < 0.1 else "ms"


class PhaseGraph:
    """The echoes of each T2 at any flip angle."""

    def __init__(self, time: Array, numbers: Array, t2: Array, unit: str, t1: float | None = None) -> None:
        self.numbers, self.t2, self.spacing = numbers, np.array(t2), float(time.max() / numbers.max())
        self.second = 1 / SECONDS.get(unit, SECONDS[usual_unit(self.spacing)])
        self.t1 = t1 or USUAL_T1 * self.second

    def matrices(self, angles: Array) -> Array:
        """Return the kernel at each angle, exactly."""
        out = np.empty((angles.size, self.numbers.max(), self.t2.size))
        kept = np.exp(-np.minimum(self.spacing / 2 / self.t2, 30))
        _echoes(kept, np.exp(-self.spacing / self.t1), angles, out)
        return np.where(np.abs(out) > 1e-40, out, 0.0)[:, self.numbers - 1]

    @cached_property
    def table(self) -> Array:
        return self.matrices(ANGLES)

    def matrix_at(self, angle: float) -> Array:
        return np.ascontiguousarray(self.echoes(np.eye(self.t2.size), angle).T)

    def echoes(self, distributions: Array, angles: Array | float) -> Array:
        """Return the echoes of distributions along the last axis, each at its own angle."""
        flat = distributions.reshape(-1, self.t2.size)
        places = np.interp(np.nan_to_num(angles), ANGLES, np.arange(ANGLES.size))
        places = np.broadcast_to(places, distributions.shape[:-1]).ravel()
        below, rows = places.astype(int), np.empty((len(flat), self.numbers.size))
        for k in np.unique(below).tolist():
            chosen = np.flatnonzero(below == k)
            rows[chosen] = flat[chosen] @ self.table[k].T
            if (part := places[chosen, None] - k).any():
                rows[chosen] += part * (flat[chosen] @ (self.table[k + 1] - self.table[k]).T)
        return rows.reshape(*distributions.shape[:-1], -1)
