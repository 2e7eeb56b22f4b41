"""Normal errors for the draws."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array


class Normals(NamedTuple):
    """A source of normal errors: a row for each draw, each widened by its own factor."""

    rng: np.random.Generator
    widening: Array

    def of(self, size: int) -> Array:
        return self.rng.standard_normal((self.widening.size, size)) * self.widening[:, None]

    def allowed_by(self, jacobian: Array) -> Array:
        """Return errors of parameters with a N(0, 1) prior, as far as data with this Jacobian allow them."""
        _, seen, directions = np.linalg.svd(jacobian, full_matrices=False)
        errors = self.of(jacobian.shape[1])
        return errors - (errors @ directions.T * (1 - 1 / np.hypot(1, seen))) @ directions
