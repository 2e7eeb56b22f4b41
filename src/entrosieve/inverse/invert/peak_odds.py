"""The probability that a peak is real: the data need mass there, and it stands apart from its neighbours."""

from typing import NamedTuple

import numpy as np

from ...compute.arrays import Array
from ...tuned import EVEN_ODDS, VALLEY
from ..problem.nnls import least_squares

NEARBY = 5  # basins on each side that may take over a peak's signal; the others stay as they are
BY_DRAWS_ALONE = 0.8  # the probability of a peak that the families all have, but one broad hump could replace


class Fit(NamedTuple):
    """A curve in units of its noise, and its best non-negative fit."""

    matrix: Array
    target: Array
    best: Array

    def odds_against(self, changed: Array, columns: Array, free: Array) -> float:
        """Return how surely the data reject other columns in place of the ``changed`` bins'."""
        target = self.target - self.matrix[:, ~free] @ self.best[~free]
        others = np.ascontiguousarray(np.c_[columns, self.matrix[:, free & ~changed]])
        rise = least_squares(others, target) - np.sum((self.target - self.matrix @ self.best) ** 2)
        return float(1 / (1 + np.exp(min((EVEN_ODDS - rise) / 2, 50))))


def _stands_apart(draws: Array, inside: Array) -> float:
    """Return the share of draws in which this basin rises above where it meets its neighbours."""
    from scipy import ndimage

    border = (ndimage.binary_dilation(~inside) & inside).ravel()
    top = draws[:, inside.ravel()].max(axis=1)
    outer = (ndimage.binary_dilation(inside) & ~inside).ravel()
    valley = np.minimum(*(draws[:, side].max(axis=1, initial=0) for side in (border, outer)))
    return float(np.mean(valley < VALLEY * top))


def _needs_a_valley(fit: Fit, estimate: Array, labels: Array, peak: int, free: Array) -> float:
    """Return how surely the data reject one hump over this basin and a higher one beside it."""
    sureness = 1.0
    for other in peak - 1, peak + 1:
        if estimate[labels == other].max(initial=0) > estimate[labels == peak].max():
            both = np.isin(labels, [peak, other])
            columns, summit = fit.matrix[:, both], int(estimate[both].argmax())
            # Any sum of boxes that reach the summit falls away from it.
            left, right = columns[:, summit::-1].cumsum(axis=1), columns[:, summit + 1 :].cumsum(axis=1)
            sureness = min(sureness, fit.odds_against(both, np.c_[left, right], free))
    return sureness


def probability(fit: Fit, estimate: Array, draws: Array, ordered: bool, labels: Array, peak: int) -> float:
    inside, on_a_line = labels == peak, ordered and labels.ndim == 1
    free = np.abs(labels - peak) <= NEARBY if on_a_line else np.ones(labels.size, bool)
    needed = fit.odds_against(inside.ravel(), fit.matrix[:, :0], free)
    valley = _needs_a_valley(fit, estimate, labels, peak, free) if on_a_line else 1.0
    apart = _stands_apart(draws, inside) if ordered else 1.0
    return needed * apart * (BY_DRAWS_ALONE + (1 - BY_DRAWS_ALONE) * valley)
