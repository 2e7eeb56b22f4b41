"""Which scores a feature gets. They come from its mid-ranks alone, and know nothing of any design."""

from typing import NamedTuple

import numpy as np

from ..compute.arrays import Array
from .orthonormal import BASES
from .ranks import rank_scores


class Scores(NamedTuple):
    degree: int
    basis: int
    tested: int  # how many of them a test may use

    def of(self, values: Array) -> Array:
        """Return the scores at each value, one a row; zero where it is NaN, or the ties leave no such score."""
        scores = np.zeros((self.degree, values.size))
        if not np.isnan(values).all():
            found = np.nan_to_num(rank_scores(values, self.degree, BASES[self.basis]).T)
            scores[: len(found)] = found
        return scores
