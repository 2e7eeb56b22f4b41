"""A change of spread in a few samples. No law is safe for it, so its null is all the features' permutations."""

import numpy as np

from ...compute.arrays import Array
from .model import ratio
from .variances import Prior

DRAWS, MOST_PERMUTATIONS = 200_000, 200


def _log_ratios(values: Array, known: Array, prior: Prior, inside: Array) -> Array:
    """Return the log ratio of two sides' moderated variances, for each row of ``inside`` and each feature."""
    variances, squared = [], values.T**2
    for side in inside, 1 - inside:
        sizes = side @ known.T
        squares = np.maximum(side @ squared - ratio((side @ values.T) ** 2, sizes), 0)
        variances.append(prior.posterior(squares, np.maximum(sizes - 1, 0))[0])
    return np.log(variances[0] / variances[1])


def spread_test(values: Array, known: Array, prior: Prior, inside: Array) -> tuple[Array, Array]:
    """Return each feature's p-value, and whether the samples ``inside`` are the wider."""
    values = (values - ratio((values * known).sum(axis=1), known.sum(axis=1))[:, None]) * known
    count = min(-(-DRAWS // len(values)), MOST_PERMUTATIONS)
    others = np.random.default_rng(0).permuted(np.tile(inside, (count, 1)), axis=1)
    others = others[(others != inside).any(axis=1) & (others == inside).any(axis=1)]
    ratios = _log_ratios(values, known, prior, np.vstack([inside, others]))
    null = np.sort(np.abs(ratios[1:]), axis=None)
    beyond = null.size - np.searchsorted(null, np.abs(ratios[0]) * (1 - 1e-9))
    return (beyond + 1) / (null.size + 1), ratios[0] > 0
