"""The depths of bulk samples, which a few large or changed genes must not bend."""

import numpy as np

from ...compute.arrays import Array

DISPERSION = 0.1  # of a usual gene: no count then weighs more than ten
STEADY = 0.6  # the share of the genes that is trusted
ROUNDS = 5


def size_factors(counts: Array) -> Array:
    """Return a depth for each column of (genes, samples) counts, from the genes that vary least.

    Unlike a median of ratios, a weighted sum stays fair to a sample whose counts are mostly 0 or 1.
    """
    counts = np.nan_to_num(counts[np.nansum(counts, axis=1) > 0])
    totals, means = counts.sum(axis=0), counts.mean(axis=1)
    weights = 1 / (1 + DISPERSION * means)
    depth = weights @ counts
    # A rare gene looks steady whatever it does, so the common ones decide.
    common = means >= min(np.median(means), 1 / DISPERSION) if means.size else means > 0
    counts, means, weights = counts[common], means[common], weights[common]
    for _ in range(ROUNDS if means.size > 10 else 0):
        expected = np.outer(means, np.maximum(depth / depth.mean(), 1e-12))
        misfit = ((counts - expected) ** 2 / (expected * (1 + DISPERSION * expected))).sum(axis=1)
        depth = (weights * (misfit <= np.quantile(misfit, STEADY))) @ counts
    return np.maximum(depth * (totals.sum() / max(depth.sum(), 1e-300)), 1.0)
