"""The noise of counts."""

import numpy as np

from .base import Noise, Trial, Weighting

LEAST_EXPECTED = 0.2  # counts, so that an empty channel does not weigh without limit


class Poisson(Noise):
    """The variance is the expected count, or more if the residuals say so; for other numbers, a multiple of it."""

    refinements = 4

    def weighting(self, trial: Trial) -> Weighting:
        # Weights from the fit, not from the counts, make least squares Poisson's maximum likelihood.
        expected, floor = (trial.data, 1.0) if trial.fit is None else (trial.fit, LEAST_EXPECTED)
        if trial.data is trial.fit or (trial.data == np.round(trial.data)).all():  # a plan has only the fit
            return Weighting(np.sqrt(np.maximum(expected, floor)), least_level=1.0)
        return Weighting(np.sqrt(np.maximum(expected, 1e-4 * np.abs(trial.data).max())))
