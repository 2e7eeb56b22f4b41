"""Fine detail for the draws of a smooth shape."""

import numpy as np

from ...compute.arrays import Array
from ...tuned import COARSEST_SCALE, RIPPLE, RIPPLE_LENGTH, SCALE_RATIO
from .normals import Normals
from .sines import sines_on


def ripples(matrix: Array, estimate: Array, normals: Normals) -> Array:
    """Return detail finer than any model's that the data cannot rule out: a flat top, a shoulder, a cusp.

    It is drawn in proportion to the estimate, and conditioned on leaving the fit alone.
    """
    mass, shape = estimate.ravel(), estimate.shape
    sines = sines_on(shape)
    steepness = sum((np.diff(estimate, axis=k) ** 2).sum() * n**2 for k, n in enumerate(shape))
    width = np.sqrt(len(shape) * (mass @ mass) / (2 * steepness + 1e-300))
    scale = int(
        np.clip(
            np.round(np.log(COARSEST_SCALE / (RIPPLE_LENGTH * width + 1e-9)) / np.log(SCALE_RATIO)),
            0,
            len(sines.counts) - 1,
        )
    )
    size = sines.counts[scale]
    shapes = sines.spectra[scale, :size, None] * sines.values[:size] * np.sqrt(mass.size)
    shapes *= RIPPLE * mass**0.75 * mass.max() ** 0.25
    return normals.allowed_by(matrix @ shapes.T) @ shapes
