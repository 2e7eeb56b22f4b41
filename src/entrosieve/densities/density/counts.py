"""Mass functions of counts: a Poisson, negative binomial or rounded normal base, tilted by maximum entropy."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from ...compute.arrays import Array
from ...scores.ranks import level_scores
from ..neyman import weighed_tilts, with_constant

LARGEST = 5000  # beyond which counts are as good as continuous


def _bases(k: Array, mean: float, variance: float) -> Iterator[tuple[Array, int]]:
    """Yield log masses up to a constant, and their number of parameters."""
    yield special.xlogy(k, mean) - special.gammaln(k + 1), 1
    if variance > mean:
        shape = mean**2 / (variance - mean)
        yield special.gammaln(k + shape) - special.gammaln(k + 1) + k * np.log(mean / (mean + shape)), 2
    yield -0.5 * (k - mean) ** 2 / max(variance, 0.2), 2


def count_models(
    values: Array, weights: Array, bounds: tuple[float, float], cost: float
) -> tuple[int, list[float], list[Array]]:
    """Return the first count of the support, and the log evidence and masses of each model on it."""
    size = weights.sum()
    mean = weights @ values / size
    variance = weights @ (values - mean) ** 2 / size
    reach = 10 + 8 * np.sqrt(variance) + 20 * variance / max(mean, 1e-3)
    first = int(max(np.ceil(bounds[0]), 0, values[0] - reach))
    last = int(min(bounds[1], values[-1] + min(reach, 4 * LARGEST)))
    k, places = np.arange(first, last + 1.0), (values - first).astype(int)
    evidence, masses = [], []
    for log_mass, parameters in _bases(k, mean, variance):
        base = np.exp(log_mass - log_mass.max())
        base = base / base.sum() + 1e-12
        variants = [(base / base.sum(), parameters)]
        if (
            values[0] == 0 and values.size > 2 and (zeros := weights[0] / size) > base[0]
        ):  # an excess of zeros
            variants.append((np.r_[zeros, _positive_part(k[1:], values[1:], weights[1:]) * (1 - zeros)], 3))
        for prior, count in variants:
            plain = weights @ np.log(prior[places]) - cost * count
            scores = level_scores(prior, min(values.size, 16))
            features = with_constant(scores)
            gains, terms = weighed_tilts(features, prior, scores[:, places] @ weights / size, size)
            evidence.extend(plain + gains)
            masses.extend(prior * np.exp(terms @ features))
    # With enough data nothing beats the frequencies themselves.
    guide = 10 * masses[int(np.argmax(evidence))] + 1e-6 / k.size
    seen = np.bincount(places, weights, k.size) + guide
    evidence.append(
        special.gammaln(guide.sum())
        - special.gammaln(seen.sum())
        + (special.gammaln(seen) - special.gammaln(guide))[places].sum()
        - 4 * cost
    )
    return first, evidence, [*masses, seen / seen.sum()]


def _positive_part(k: Array, values: Array, weights: Array) -> Array:
    """Return a base for the counts above zero."""
    mean = np.average(values - 1, weights=weights)
    options = [
        np.exp(log - log.max()) + 1e-12
        for log, _ in _bases(k - 1, mean, np.average((values - 1 - mean) ** 2, weights=weights))
    ]
    return max(
        (mass / mass.sum() for mass in options),
        key=lambda mass: weights @ np.log(mass[(values - 1).astype(int)]),
    )
