"""Detail that a map's smooth models are too coarse for, added by maximum entropy."""

import numpy as np

from ...compute.arrays import Array
from ...entropy.dual import EXACT, solve_dual
from ...entropy.family import SHANNON


def sharpened(matrix: Array, target: Array, mass: Array, least: float) -> Array:
    """Return the distribution nearest to ``mass`` in relative entropy that fits about as well as any.

    ``least`` is the chi-square of the best non-negative fit.
    """
    total, rows = mass.sum(), len(target)
    scale = np.abs(matrix).max() * total
    features, targets = matrix * (total / scale), target / scale
    prior = mass / total + 1e-6 / mass.size
    multipliers, share, hessian = np.zeros(rows), mass / total, np.empty((rows, rows))
    misfit = np.sum((matrix @ mass - target) ** 2)
    weight = 1e3 * misfit  # of the entropy against chi-square
    while misfit > least + 0.5 * rows and weight > 1:
        solve_dual(
            features,
            targets,
            prior,
            SHANNON,
            np.full(rows, weight / scale**2),
            multipliers,
            share,
            hessian,
            np.empty(0),
            EXACT,
        )
        misfit, weight = np.sum((matrix @ share * total - target) ** 2), weight / 4
    return share * total
