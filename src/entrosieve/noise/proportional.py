"""Noise that grows with the signal."""

import numpy as np

from ..compute.arrays import Array
from .base import Noise, Trial

POWERS = 1.0, 0.5, 0.0


class Proportional(Noise):
    """The noise follows each measurement's modulus, its root, or neither: whichever the residuals favour."""

    def spread(self, trial: Trial) -> Array:
        parts = trial.data.reshape(-1, int(np.prod(trial.shape)))
        modulus = np.tile(np.hypot.reduce(parts), len(parts))
        modulus = np.maximum(modulus / max(modulus.max(), 1e-300), 1e-9)
        if trial.fit is None:
            return modulus
        residual, size = (trial.data - trial.fit)[trial.order], modulus[trial.order]
        residual /= max(np.abs(residual).max(), 1e-300)

        def deviance(power: float) -> float:
            return np.log(np.mean((residual / size**power) ** 2) + 1e-300) + 2 * power * np.log(size).mean()

        return modulus ** min(POWERS, key=deviance)
