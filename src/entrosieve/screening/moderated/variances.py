"""Smyth's (2004) prior of the features' variances, with a trend in their level."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import special

from ...compute.arrays import Array
from ..trends import trend_at

WIDE_BAND = 1400  # for the prior's weight: the variances of low counts are more alike than others
LEAST_LOG = 12.0  # below the median, past which a variance is a tie


class Prior(NamedTuple):
    """A scaled inverse chi-square for each feature."""

    freedom: Array
    variances: Array

    def posterior(self, squares: Array, freedom: Array) -> tuple[Array, Array]:
        """Return each variance, and its degrees of freedom. Features are along the last axis."""
        return (squares + self.freedom * self.variances) / (freedom + self.freedom), freedom + self.freedom


@cache
def _shapes() -> tuple[Array, Array, Array]:
    """Return falling shapes of a gamma law, with the variance of its log, and that log's mean less the mean's log."""
    shapes = np.geomspace(1e3, 0.01, 300)
    return shapes, special.polygamma(1, shapes), special.digamma(shapes) - np.log(shapes)


def prior_of(squares: Array, freedom: Array, levels: Array) -> Prior:
    """Match the mean and the variance of the logs of the variances, at each level."""
    used = np.flatnonzero((freedom > 0) & (squares > 0))
    if used.size < 2:
        return Prior(np.full(squares.size, 1e-9), np.ones(squares.size))
    halves, own = np.arange(1, freedom.max() + 1) / 2, freedom[used] - 1
    logs = np.log(squares[used] / 2) - special.digamma(halves)[own]
    logs = np.maximum(logs, np.median(logs) - LEAST_LOG)
    trend = trend_at(levels, levels[used], logs)
    excess = (logs - trend[used]) ** 2 - special.polygamma(1, halves)[own]
    # Few features can look alike by chance, so their number bounds the prior's weight.
    excess = trend_at(levels, levels[used], excess, WIDE_BAND).clip(min(used.size, WIDE_BAND) ** -0.5)
    shapes, variances, means = _shapes()
    return Prior(
        2 * np.interp(excess, variances, shapes), np.exp(trend + np.interp(excess, variances, means))
    )
