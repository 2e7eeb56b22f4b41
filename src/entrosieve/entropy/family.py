"""The distributions that maximise each entropy, as functions of ``v = z + features @ multipliers``.

========================  ==================  ======================
entropy                   power               mass
========================  ==================  ======================
Tsallis, 0 < q < 1        ``q / (1 - q)``     ``max(0, v) ** power``
Shannon, q = 1            ``SHANNON``         ``exp(v)``
``log f``                 ``LOG``             ``-1 / v``
Tsallis, q = 1/2, no cut  ``SIGNED``          ``v``
========================  ==================  ======================

The index q is that of Rebollo-Neira and Plastino (2001), Eq. 6: their 1/2 is what others call 2.
"""

import numpy as np

from ..compute.arrays import Array
from ..compute.elementary import exp
from ..compute.lanes import at_least, each, highest, where
from ..compute.linalg import sum_of
from ..compute.sources import leaf

SHANNON = np.inf
LOG = -1.0
SIGNED = 0.0


def power_of(q: float) -> float:
    """Return the power that belongs to the entropic index ``q``."""
    if not 0 < q <= 1:
        raise ValueError(f"q must lie in (0, 1], not {q!r}: use 0.5 for the paper's entropy, 1 for Shannon's")
    # Closer to 1, the power magnifies rounding more than the two families differ.
    return SHANNON if q > 1 - 1e-7 else float(q / (1 - q))


@leaf
def masses(v: Array, power: float, mass: Array, slope: Array) -> None:
    """Fill in the mass of each state and its derivative with respect to ``v``."""
    if power == 1.0:
        for i in each(v.size):
            mass[i], slope[i] = at_least(v[i], 0.0), where(v[i] > 0.0, 1.0, 0.0)
        return
    if power == SHANNON:
        for i in each(v.size):
            mass[i] = slope[i] = exp(v[i])
        return
    for i in each(v.size):
        if power == SIGNED:
            mass[i], slope[i] = v[i], 1.0
        elif power == LOG:
            mass[i] = where(v[i] < 0.0, -1.0 / v[i], np.inf)
            slope[i] = mass[i] * mass[i]
        else:
            mass[i] = where(v[i] > 0.0, v[i], 0.0) ** power
            slope[i] = where(v[i] > 0.0, power * mass[i] / v[i], 0.0)


@leaf
def normalise(v: Array, power: float, mass: Array, slope: Array) -> tuple[float, float]:
    """Fill in masses that sum to 1; return the ``(scale, shift)`` of ``v`` that gives them.

    A power law keeps its shape when ``v`` is scaled and an exponential when it is shifted, so z
    needs no root search. ``v`` is overwritten. The scale is NaN where every state is cut off.
    """
    scale, shift = 1.0, 0.0
    if power != 1.0:  # which cannot overflow
        top = v[0]
        for i in each(v.size):
            top = highest(top, v[i])
        scale, shift = (1.0, -top) if power == SHANNON else (1.0 / top, 0.0)
        for i in each(v.size):
            v[i] = v[i] * scale + shift
    masses(v, power, mass, slope)
    total = sum_of(mass)
    if not (scale > 0.0 and total > 0.0):
        return np.nan, 0.0
    if power == SHANNON:
        again, shift = 1.0, shift - np.log(total)
    else:
        again = 1.0 / total if power in (1.0, SIGNED) else total ** (-1.0 / power)
    to_mass, to_slope = 1.0 / total, 1.0 / (total * again)
    for i in each(v.size):
        mass[i] *= to_mass
        slope[i] *= to_slope
    return scale * again, shift
