"""A discrete distribution for which SciPy has no cdf but a sum, term by term, for each value that it is asked."""

from typing import Any

import numpy as np

from ...compute.arrays import Array

NODES, REACH = 2**17, 1e9


class Summed:
    """One table of the cdf. Its first thousands of terms are exact, and a long tail is summed by the trapezoid rule."""

    def __init__(self, reference: Any, x: Array) -> None:
        low, high = reference.support()
        last = min(high - low, max(x.max() - low, REACH))
        spread = np.r_[
            0, np.geomspace(1, max(last, 1), NODES), np.linspace(x.min(), x.max(), NODES // 2) - low
        ]
        self.nodes = low + np.unique(np.r_[spread.round(), x - low].clip(0, last))
        masses, gaps = reference.pmf(self.nodes), np.diff(self.nodes, prepend=low - 1) - 1
        self.below = np.minimum(np.cumsum(masses + gaps * (masses + np.roll(masses, 1)) / 2), 1)

    def cdf(self, x: Array) -> Array:
        return np.interp(x, self.nodes, self.below)

    def ppf(self, level: float) -> float:
        return self.nodes[min(int(np.searchsorted(self.below, level)), self.nodes.size - 1)]


def has_only_masses(reference: Any) -> bool:
    """Say whether SciPy would sum this distribution's masses for its cdf."""
    family = getattr(reference, "dist", reference)
    return getattr(getattr(family, "_cdf", None), "__qualname__", "") == "rv_discrete._cdf"
