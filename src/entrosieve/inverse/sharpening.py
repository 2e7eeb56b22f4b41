"""Detail that a map's smooth models are too coarse for, added by maximum entropy."""

import numpy as np

from ..compute.arrays import Array
from ..entropy.dual import solve_dual
from ..entropy.family import SHANNON
from .ensemble import Ensemble


def sharpened(found: Ensemble, mass: Array, least: float) -> Array:
    """Return the distribution nearest to ``mass`` in relative entropy that fits about as well as any.

    ``least`` is the chi-square of the best non-negative fit.
    """
    total, rows = mass.sum(), len(found.target)
    scale = np.abs(found.matrix).max() * total
    features, targets = found.matrix * (total / scale), found.target / scale
    prior = mass / total + 1e-6 / mass.size
    multipliers, share, hessian = np.zeros(rows), mass / total, np.empty((rows, rows))
    misfit = np.sum((found.matrix @ mass - found.target) ** 2)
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
        )
        misfit, weight = np.sum((found.matrix @ share * total - found.target) ** 2), weight / 4
    return share * total
